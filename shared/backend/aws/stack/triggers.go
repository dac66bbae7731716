package stack

// Triggers is the function that schedules and rules invoke, and that keeps them as the catalog has them.
const Triggers = "triggers"

// RulePrefix starts the name of every trigger's EventBridge rule. Its schedules are in the group Name.
func (c Config) RulePrefix() string { return c.Name() + "_" }

// SchedulerRole names the role under which schedules invoke the function.
func (c Config) SchedulerRole() string { return c.Name() + "-scheduler-" + c.Region }

// RoleARN gives the ARN of a role's name.
func (c Config) RoleARN(name string) string {
	c.Region = ""
	return c.ARN("iam", "role/"+name)
}
