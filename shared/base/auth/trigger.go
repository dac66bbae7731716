package auth

// Trigger is who requests the runs of triggers that have a name as their "as".
// It is a person, so that a grant can name it as a user.
func Trigger(as string) Principal { return Principal{Identity: "trigger:" + as, Person: as} }
