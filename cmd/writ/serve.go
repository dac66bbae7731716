package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"writ/shared/backend/local"
	"writ/shared/base/auth"
	"writ/shared/service/api"
	"writ/shared/service/scheduler"
	"writ/shared/surface/server"
)

func init() { register(groupServe, serveCommand) }

func serveCommand(a *app) *cobra.Command {
	var addr string
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve the console, the API, chat and MCP, and drive every run of this state directory", Args: cobra.NoArgs,
		Long:    "Every route with data needs a token. With --env, that environment's grants and sign-in apply.",
		Example: "  writ serve --addr 127.0.0.1:8080",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), addr) },
	}
	cmd.Flags().StringVar(&addr, "addr", "127.0.0.1:8080", "where to listen")
	return cmd
}

func (a *app) serve(signals context.Context, addr string) error {
	// The command's own context names the owner, and no request may inherit that.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	context.AfterFunc(signals, cancel)
	a.level.Set(slog.LevelInfo)
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return refusef("%v; choose another address with --addr", err)
	}
	url := "http://" + listener.Addr().String()
	handler, err := a.front(ctx, url)
	if err != nil {
		return errors.Join(err, listener.Close())
	}

	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	owner, _ := auth.From(signals)
	link := url + handler.Console.Link(owner)
	err = a.print(map[string]string{"url": url, "sign_in": link}, func() {
		a.out.Text("Serving " + a.env + " at " + url + "\nThis link signs you in to the console, once, within 15 minutes:\n  " + link)
	})
	if err != nil {
		return err
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	a.err.Text("Stopping once the writes in flight have been answered. Open runs go on at the next start.")
	grace, stop := context.WithTimeout(context.Background(), 5*time.Second)
	defer stop()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// patience is how long chat and MCP wait for a run before they answer.
const patience = 45 * time.Second

// front opens the state directory for serving, and starts its scheduler.
func (a *app) front(ctx context.Context, url string) (*server.Front, error) {
	d, err := a.open(local.Options{Env: a.env, URL: url, Serve: true})
	if err != nil {
		return nil, err
	}
	c, err := d.Runs.Catalogs.Current(ctx)
	if err != nil {
		return nil, err
	}
	env, err := c.Environment(a.env)
	if err != nil {
		return nil, err
	}
	if fault := d.Fault(ctx); fault != nil {
		a.log.Warn("the workspace does not check, so the last good one is in use", "error", fault)
	}
	o := server.Options{URL: cmp.Or(env.URL, url), SignIn: api.SignIn{Env: a.env}, Secrets: a.secrets, Patience: patience}
	if in := env.SignIn; in != nil {
		o.Issuer = &auth.OIDC{Issuer: in.Issuer, ClientID: in.ClientID, GroupsClaim: in.GroupsClaim}
	}
	cron := scheduler.Scheduler{Runs: d.Runs, Triggers: d.Service}
	d.Service.Checks = append(d.Service.Checks, cron.Check, d.Service.CheckTriggers)
	go cron.Run(ctx)
	return server.New(d.Service, o), nil
}
