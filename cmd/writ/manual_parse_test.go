package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"writ/shared/authoring/mcpimport"
	"writ/test/manual"
)

const repository = "../.."

func commandTree() *cobra.Command { return rootCommand(newApp()) }

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		eachCommand(sub, visit)
	}
}

var plainWord = regexp.MustCompile(`^[a-z]+$`)

// find gives the command that the words name, and the words that are left.
func find(args []string) (*cobra.Command, []string, error) {
	cmd, rest, err := commandTree().Find(args)
	if err == nil && cmd.HasSubCommands() && cmd.HasParent() && len(rest) > 0 && plainWord.MatchString(rest[0]) {
		err = fmt.Errorf("%s has no command %q", cmd.CommandPath(), rest[0])
	}
	return cmd, rest, err
}

// parses holds a whole command line to the tree, and runs nothing.
func parses(args []string) error {
	cmd, rest, err := find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateFlagGroups())
}

// callsIn gives the words of each command of a script, those inside $( ) too.
func callsIn(t *testing.T, script string) (calls [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	require.NoError(t, err, script)
	inert := &expand.Config{CmdSubst: func(io.Writer, *syntax.CmdSubst) error { return nil }}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			words, err := expand.Fields(inert, call.Args...)
			require.NoError(t, err, script)
			calls = append(calls, words)
		}
		return true
	})
	return calls
}

// assertExists checks what a command of make or go names in this repository.
func assertExists(t *testing.T, words []string, where string) {
	var rules []byte
	for _, name := range []string{"Makefile", "aws.mk"} {
		text, err := os.ReadFile(repository + "/" + name)
		require.NoError(t, err)
		rules = append(rules, text...)
	}
	for _, word := range words[1:] {
		if words[0] == "make" && !strings.ContainsAny(word, `="`) {
			assert.True(t, strings.Contains(string(rules), "\n"+word+":"), "%s: make has no target %s", where, word)
		} else if words[0] == "go" && strings.HasPrefix(word, "./") {
			assert.DirExists(t, repository+"/"+strings.TrimSuffix(word, "..."), where)
		}
	}
}

func TestTheManualsCommandsParse(t *testing.T) {
	for _, b := range manual.Read(t, repository).In(t, "sh") {
		for _, words := range callsIn(t, b.Text) {
			switch words[0] {
			case "writ":
				assert.NoError(t, parses(words[1:]), "%s: %q", b.Where(), words)
			case "make", "go":
				assertExists(t, words, b.Where())
			default:
				assert.Contains(t, slices.Concat(shellTools, []string{"cd", "printf", "aws", "cdk"}), words[0], "%s: no test knows this program", b.Where())
			}
		}
	}
}

func TestTheHelpsExamplesParse(t *testing.T) {
	eachCommand(commandTree(), func(cmd *cobra.Command) {
		for _, words := range callsIn(t, cmd.Example) {
			if words[0] == "writ" {
				assert.NoError(t, parses(words[1:]), "%s --help: %q", cmd.CommandPath(), words)
			}
		}
	})
}

var (
	// bareCommand matches a table's "cancel RUN [--undo]", which leaves "writ" out.
	bareCommand = regexp.MustCompile(`^[a-z]+ (--|[A-Z]{2,})`)
	flagWord    = regexp.MustCompile(`^(?:--([a-z-]+)|-([A-Za-z]))$`)
	// othersFlags are those of Playwright's server and of the AWS CLI.
	othersFlags = []string{"--executable-path", "--with-decryption", "--endpoint-url"}
)

func takes(cmd *cobra.Command, word string) bool {
	name := flagWord.FindStringSubmatch(word)
	_ = cmd.InheritedFlags() // which also merges them into Flags
	return name == nil || cmd.Flags().Lookup(name[1]) != nil || cmd.Flags().ShorthandLookup(name[2]) != nil
}

// TestTheManualsMentionsExist reads the code in prose and tables, which may leave arguments out.
func TestTheManualsMentionsExist(t *testing.T) {
	mentions := 0
	for _, span := range manual.Read(t, repository).Spans {
		words := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(span.Text))
		switch {
		case len(words) == 0:
		case words[0] == "make" || words[0] == "go":
			quoted, err := shellquote.Split(span.Text)
			require.NoError(t, err, span.Where())
			assertExists(t, quoted, span.Where())
		case flagWord.MatchString(words[0]) && !slices.Contains(othersFlags, words[0]) && words[0] != "-c":
			taken := false
			eachCommand(commandTree(), func(cmd *cobra.Command) { taken = taken || takes(cmd, words[0]) })
			assert.True(t, taken, "%s: no command takes %s", span.Where(), words[0])
		case words[0] == "writ" || bareCommand.MatchString(span.Text):
			cmd, rest, err := find(slices.DeleteFunc(words, func(word string) bool { return word == "writ" || word == "COMMAND" }))
			require.NoError(t, err, span.Where())
			for _, word := range rest {
				assert.True(t, takes(cmd, word), "%s: %s takes no %s", span.Where(), cmd.CommandPath(), word)
			}
			mentions++
		}
	}
	assert.NotZero(t, mentions)
}

func TestTheManualsClientSettings(t *testing.T) {
	for _, b := range manual.Read(t, repository).In(t, "json") {
		if len(b.Files()) > 0 {
			continue
		}
		_, _, err := mcpimport.Servers([]byte(b.Text))
		assert.NoError(t, err, b.Where())
		var settings struct {
			MCPServers map[string]struct{ Args []string }
		}
		require.NoError(t, json.Unmarshal([]byte(b.Text), &settings), b.Where())
		assert.NoError(t, parses(settings.MCPServers["writ"].Args), b.Where())
	}
}
