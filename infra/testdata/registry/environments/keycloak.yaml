sign_in: {issuer: "https://id.example.com/realms/ops", client_id: writ}
