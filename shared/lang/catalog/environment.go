package catalog

import (
	"time"

	"writ/shared/lang/expr"
)

// Local names the environment that needs no file and no grants.
const Local = "local"

// CLI gives the words that start a command for an environment, to tell a person what to type.
func CLI(env string) string {
	if env == "" || env == Local {
		return "writ"
	}
	return "writ --env " + env
}

// Environment is an entry of registry/environments, with defaults filled in.
type Environment struct {
	Name    string
	Account string
	Region  string
	URL     string // where people reach it, for links
	Profile string // of runs that name none
	// Admins are the e-mail addresses invited first. They are in the group
	// "admins", which is granted every action but break-glass.
	Admins []string
	People map[string]Person
	SignIn *SignIn
	// Models are tried in order. It is empty when no model is configured.
	Models     []Model
	Embeddings *Model
	Notify     []Notify
	Limits     Limits
	// Retention is how long a run's values outlast it: 90 days by default.
	Retention time.Duration
	// Servers replaces endpoints, by server name. The entries are complete.
	Servers map[string]ServerOverride
	// Pos is the file, and the others are the places of those settings in it.
	Pos, ProfilePos, CallTimeoutPos expr.Pos
}

// ServerOverride is where a server and its profiles are in one environment.
type ServerOverride struct {
	Endpoint Endpoint
	Profiles map[string]Endpoint
	Pos      expr.Pos
}

// Served says where a server and its profiles are in the environment.
func (e *Environment) Served(s *Server) ServerOverride {
	if override, ok := e.Servers[s.Name]; ok {
		return override
	}
	return ServerOverride{Endpoint: s.Endpoint, Profiles: s.Profiles, Pos: s.Pos}
}

// Person joins the ways that one human signs in.
type Person struct {
	// Identities are patterns such as "oidc:ana@example.com", "token:ana" or
	// "iam:arn:aws:sts::111122223333:assumed-role/Ops/ana"; * matches any text.
	Identities []string `json:"identities"`
	Groups     []string `json:"groups,omitempty"`
}

// SignIn names an OIDC issuer. Without one, a deployment uses its own Cognito pool.
type SignIn struct {
	Issuer      string `json:"issuer"`
	ClientID    string `json:"client_id"`
	GroupsClaim string `json:"groups_claim,omitempty"`
}

// Model is a language or embedding model at a provider.
type Model struct {
	Provider string `json:"provider"` // bedrock or openai
	ID       string `json:"id"`
	Region   string `json:"region,omitempty"`
	URL      string `json:"url,omitempty"`
	Key      *Text  `json:"key,omitempty"`
	// InputPrice and OutputPrice are US dollars for a million tokens.
	InputPrice  float64 `json:"input_price,omitempty"`
	OutputPrice float64 `json:"output_price,omitempty"`
}

// Notify is a receiver of notices. One of Slack, Webhook, SNS and EventBridge is set.
type Notify struct {
	// On lists waiting, failed, unknown and break-glass; all of them by default.
	On          []string `json:"on,omitempty"`
	Slack       *Text    `json:"slack,omitempty"`       // a URL
	Webhook     *Text    `json:"webhook,omitempty"`     // a URL
	SigningKey  *Text    `json:"signing_key,omitempty"` // required with Webhook
	SNS         string   `json:"sns,omitempty"`         // a topic's ARN
	EventBridge string   `json:"eventbridge,omitempty"` // a bus's name
}

// Limits bound runs.
type Limits struct {
	Budget      Budget
	GateExpiry  time.Duration // 24 hours by default
	CallTimeout time.Duration // of a call that names none: 5 minutes by default
	Depth       int           // of child runs: 3 by default
	Running     int           // runs that one process drives at once: 1,000 by default
}

// Budget stops a run that uses more. Zero means no limit.
type Budget struct {
	Calls  int64         `json:"calls,omitempty"`
	Tokens int64         `json:"tokens,omitempty"`
	Cost   float64       `json:"cost,omitempty"` // US dollars
	Time   time.Duration `json:"time,omitempty"`
}

// Agent is an entry of registry/agents: a persona that writes plans.
type Agent struct {
	Name        string
	Description string
	Examples    []string
	Prompt      string
	Tools       []string // path.Match patterns over SERVER.TOOL
	Skills      []string // patterns over skill names
	Budget      Budget
	// ToolsPos and SkillsPos hold the place of each pattern.
	ToolsPos, SkillsPos []expr.Pos
}

// Skill is an entry of registry/skills.
type Skill struct {
	Name        string
	Description string // from the front matter, else the first paragraph
	Text        string
}
