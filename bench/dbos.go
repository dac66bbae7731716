package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"
	"modernc.org/sqlite"
)

// peer is DBOS, driven in this process.
type peer struct {
	*floor
	ctx dbos.Context
}

// launch hands DBOS its one connection, since it would turn one of its own back to synchronous=NORMAL.
// It syncs as Writ does.
func (p *peer) launch(dir string) error {
	_, _ = sqlite.Fdatasync(true)
	db, err := sql.Open("sqlite", "file:"+filepath.Join(dir, "dbos.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=busy_timeout(30000)&_pragma=foreign_keys(ON)&_txlock=immediate")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	if p.ctx, err = dbos.NewContext(context.Background(), dbos.Config{AppName: "bench", ApplicationVersion: "1", SQLiteSystemDB: db, Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return err
	}
	dbos.RegisterWorkflow(p.ctx, p.chainWorkflow)
	dbos.RegisterWorkflow(p.ctx, p.fanWorkflow)
	if err := dbos.Launch(p.ctx); err != nil {
		return err
	}
	var level int
	if err := db.QueryRow("PRAGMA synchronous").Scan(&level); err != nil || level != 2 {
		return errors.Join(err, fmt.Errorf("synchronous is %d, not FULL", level))
	}
	return nil
}

func openDBOS(dir, url string) (p *peer, err error) {
	p = &peer{}
	if p.floor, err = openFloor(url); err != nil {
		return nil, err
	}
	return p, p.launch(dir)
}

func idleDBOS(dir string) error {
	if err := (&peer{}).launch(dir); err != nil {
		return err
	}
	fmt.Println("ready")
	time.Sleep(time.Minute)
	return nil
}

func (p *peer) chainWorkflow(ctx dbos.Context, text string) (_ string, err error) {
	for i := 0; i < chainLength && err == nil; i++ {
		text, err = dbos.RunAsStep(ctx, func(ctx context.Context) (string, error) { return p.echo(ctx, text) })
	}
	return text, err
}

func (p *peer) fanWorkflow(ctx dbos.Context, items int) (done int, err error) {
	slots, outcomes := make(chan struct{}, fanWidth), make(chan error, items)
	for range items {
		slots <- struct{}{}
		outcome, err := dbos.Go(ctx, func(ctx context.Context) (string, error) { return p.echo(ctx, payload) })
		if err != nil {
			return 0, err
		}
		go func() {
			outcomes <- (<-outcome).Err
			<-slots
		}()
	}
	for ; done < items && err == nil; done++ {
		err = <-outcomes
	}
	return done, err
}

func await[R any](handle dbos.WorkflowHandle[R], err error) error {
	if err == nil {
		_, err = handle.GetResult()
	}
	return err
}

func (p *peer) chain() error { return await(dbos.RunWorkflow(p.ctx, p.chainWorkflow, payload)) }

func (p *peer) fan(items int) error { return await(dbos.RunWorkflow(p.ctx, p.fanWorkflow, items)) }

func (p *peer) close() error {
	return errors.Join(dbos.Shutdown(p.ctx, 5*time.Second), p.floor.close())
}
