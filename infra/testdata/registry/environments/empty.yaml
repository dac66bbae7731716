description: Has no admins
