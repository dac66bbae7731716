package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"writ/shared/httpapi"
	"writ/shared/local"
)

func init() { register(groupServe, serveCommand) }

// served is a deployment that `writ serve` is about to put on the network.
type served struct {
	*app
	*local.Deployment
	server *httpapi.Server
	url    string
}

// mounts add routes and background work to `writ serve`. Files add theirs in
// init. The context ends when serving does.
var mounts []func(ctx context.Context, s *served) error

func serveCommand(a *app) *cobra.Command {
	var addr string
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve the API, and drive every run of this state directory", Args: cobra.NoArgs,
		Long:    "Every route but /health needs a token. With --env, that environment's grants and sign-in apply.",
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
	s := &served{app: a, url: "http://" + listener.Addr().String()}
	if err := s.prepare(ctx); err != nil {
		return errors.Join(err, listener.Close())
	}

	server := &http.Server{
		Handler: s.server, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	if err := a.print(map[string]string{"url": s.url}, func() { a.out.Text("Serving " + a.env + " at " + s.url) }); err != nil {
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

func (s *served) prepare(ctx context.Context) (err error) {
	if s.Deployment, err = s.open(local.Options{Env: s.env, URL: s.url, Serve: true}); err != nil {
		return err
	}
	c, err := s.Runs.Catalogs.Current(ctx)
	if err != nil {
		return err
	}
	if _, err := c.Environment(s.env); err != nil {
		return err
	}
	if fault := s.Fault(ctx); fault != nil {
		s.log.Warn("the workspace does not check, so the last good one is in use", "error", fault)
	}
	s.server = httpapi.New(s.Service, httpapi.Bearer(s.Service.Credentials().Verify), s.log)
	for _, mount := range mounts {
		if err := mount(ctx, s); err != nil {
			return err
		}
	}
	return nil
}
