package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"writ/shared/backend/aws/stack"
	"writ/shared/lang/catalog"
	"writ/shared/lang/check"
	"writ/shared/lang/workspace"
)

// options is what to deploy, as the command line's -c settings give it.
type options struct {
	catalog *catalog.Catalog
	env     *catalog.Environment
	// code has a folder for each function's binary.
	code         string
	architecture string
	streaming    bool
	publish      bool
	compliance   bool
	mfa          bool
	rate         int
	handOver     int
	// github is the repository, as OWNER/NAME, whose main branch may publish.
	github string
}

// settings reads the context, and collects what is wrong with it.
type settings struct {
	context func(name string) any
	faults  []error
}

func (s *settings) text(name string) string {
	if value := s.context(name); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// oneOf gives the first choice by default.
func (s *settings) oneOf(name string, choices ...string) string {
	value := cmp.Or(s.text(name), choices[0])
	if !slices.Contains(choices, value) {
		s.faults = append(s.faults, fmt.Errorf("-c %s is %s, not %q", name, strings.Join(choices, " or "), value))
	}
	return value
}

func (s *settings) number(name string, otherwise, least, most int) int {
	n, err := strconv.Atoi(cmp.Or(s.text(name), strconv.Itoa(otherwise)))
	if err != nil || n < least || n > most {
		s.faults = append(s.faults, fmt.Errorf("-c %s is a number from %d to %d", name, least, most))
	}
	return n
}

var (
	functionName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	repository   = regexp.MustCompile(`^[\w.@-]+/[\w.@-]+$`)
)

func readOptions(context func(name string) any) (o options, err error) {
	s := &settings{context: context}
	o = options{
		architecture: s.oneOf("architecture", "arm64", "amd64"),
		streaming:    s.oneOf("streaming", "true", "false") == "true",
		publish:      s.oneOf("publish", "false", "true") == "true",
		compliance:   s.oneOf("anchors", "governance", "compliance") == "compliance",
		mfa:          s.oneOf("mfa", "optional", "required") == "required",
		rate:         s.number("rate", 100, 1, 10_000),
		handOver:     s.number("handOver", 20_000, 100, 20_000),
	}
	if o.github = s.text("github"); o.github != "" && !repository.MatchString(o.github) {
		s.faults = append(s.faults, errors.New("-c github is a repository, as its tokens name it: OWNER/NAME or OWNER@ID/NAME@ID"))
	}
	name := s.text("env")
	if name == "" {
		return o, errors.New("name an entry of registry/environments: cdk deploy -c env=NAME [-c workspace=DIR]")
	}
	if err := errors.Join(append(s.faults, stack.CheckName(name))...); err != nil {
		return o, err
	}
	c, found, err := workspace.Load(cmp.Or(s.text("workspace"), "."))
	if err == nil {
		err = found.Err()
	}
	if err == nil {
		err = check.Env(c, name).Err()
	}
	if err != nil {
		return o, err
	}
	for _, server := range c.Servers {
		if server.AWS != nil && !functionName.MatchString(server.Name) {
			return o, fmt.Errorf("%s: a server with an aws block needs a name of ASCII letters, digits, _ and -", server.Pos.File)
		}
	}
	o.catalog = c
	if o.env, err = c.Environment(name); err == nil && o.env.SignIn == nil && len(o.env.Admins) == 0 {
		err = fmt.Errorf("%s: nobody could sign in; list an e-mail address under admins", o.env.Pos.File)
	}
	return o, err
}
