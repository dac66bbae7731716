// Package stack is what the CDK app and the functions have to agree on: the
// names of things, the settings handed to each function, and what a catalog
// needs of an account. It links no SDK, so either side can import it.
package stack

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// Variable is the environment variable that holds a function's Config, as JSON.
const Variable = "WRIT_STACK"

// The functions of every deployment.
const (
	Router     = "router"
	Planner    = "planner"
	Executor   = "executor"
	Reconciler = "reconciler"
	Setup      = "setup"
)

// The folders and objects of the data bucket.
const (
	Values    = "values/"
	Catalogs  = "catalogs/"
	Current   = "current.json"
	Transfers = "transfers/"
)

const (
	// IAMPrefix is where the API takes SigV4 in place of a bearer token.
	IAMPrefix = "/iam"
	// Callback is where a browser hands a sign-in to the CLI. Issuers match it exactly, port included.
	Callback = "http://localhost:8976/callback"
	// Namespace holds the metrics, which have the one dimension Env.
	Namespace = "Writ"
)

// The metrics.
const (
	RunsEnded  = "RunsEnded"
	RunsFailed = "RunsFailed"
	OpenRuns   = "OpenRuns"
	Restarts   = "Restarts"
	HandOvers  = "HandOvers"
)

// Config is a deployment, as one of its functions is told of it.
type Config struct {
	Env string `json:"env"`
	URL string `json:"url"`
	// Domain is the environment's own url, if it has one.
	Domain string `json:"domain,omitempty"`
	// Partition, Region and Account are where the deployment is.
	Partition string `json:"partition"`
	Region    string `json:"region"`
	Account   string `json:"account"`

	JournalTable string `json:"journal_table"`
	DataTable    string `json:"data_table"`
	DataBucket   string `json:"data_bucket"`
	AnchorBucket string `json:"anchor_bucket"`
	SigningKey   string `json:"signing_key"`
	MACSecret    string `json:"mac_secret"`
	MachineRole  string `json:"machine_role"`
	// HandOver is the length of history at which a run moves to a fresh execution.
	HandOver int64 `json:"hand_over"`

	// UserPool is empty when the environment names an Issuer of its own.
	UserPool    string `json:"user_pool,omitempty"`
	Issuer      string `json:"issuer,omitempty"`
	ClientID    string `json:"client_id,omitempty"`
	GroupsClaim string `json:"groups_claim,omitempty"`
	// Buffered is set when the API does not stream replies.
	Buffered bool `json:"buffered,omitempty"`
	// Needs is the digest of the Needs that the stack was built for.
	Needs string `json:"needs,omitempty"`
	// Server is set for the function of one server.
	Server string `json:"server,omitempty"`
}

var envName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,23}$`)

// CheckName refuses an environment's name that cannot be part of a resource's.
// Leaving out _ and @ keeps one environment's wildcards from matching another's.
func CheckName(env string) error {
	if !envName.MatchString(env) || env == "local" {
		return fmt.Errorf("%q cannot be deployed: name an environment other than local, of up to 24 lower-case letters, digits and hyphens", env)
	}
	return nil
}

// Name is the stack's name.
func (c Config) Name() string { return "writ-" + c.Env }

// FunctionName names one of the functions of every deployment.
func (c Config) FunctionName(role string) string { return c.Name() + "-" + role }

// ServerFunction names the function of a server with an aws block.
func (c Config) ServerFunction(server string) string {
	name := c.Name() + "_" + server
	if len(name) > 64 {
		name = fmt.Sprintf("%.55s-%.4x", name, sha256.Sum256([]byte(server)))
	}
	return name
}

// MachinePrefix starts the name of every state machine.
func (c Config) MachinePrefix() string { return c.Name() + "_" }

// MachineName covers the role, since creating a machine that exists ignores a change of role.
func (c Config) MachineName(definition []byte) string {
	return fmt.Sprintf("%s%.16x", c.MachinePrefix(), sha256.Sum256([]byte(c.MachineRole+string(definition))))
}

// SecretPrefix starts the names of the secrets that a server's own function
// reads or, with no server, of all others.
func (c Config) SecretPrefix(server string) string {
	if server == "" {
		return "writ/" + c.Env + "/"
	}
	return "writ/" + c.Env + "@" + server + "/"
}

// ARN names a resource in the deployment's account and Region.
func (c Config) ARN(service string, resource ...string) string {
	return strings.Join(append([]string{"arn", c.Partition, service, c.Region, c.Account}, resource...), ":")
}

// FunctionARN gives the ARN of a function's name.
func (c Config) FunctionARN(name string) string { return c.ARN("lambda", "function", name) }
