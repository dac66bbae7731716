//go:build integration && unix

package sqltest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// nobody runs the cluster when the tests run as root, which PostgreSQL refuses to be.
const nobody = 65534

// Cluster gives the DSN of a new PostgreSQL cluster, and a function that stops it. It is for the packages in test/integration.
func Cluster(t *testing.T) (string, func()) {
	bin, err := filepath.EvalSymlinks("../../../.tools/postgres/bin")
	require.NoError(t, err, "run scripts/tools/postgres.sh")
	bin, err = filepath.Abs(bin)
	require.NoError(t, err)
	dir, err := os.MkdirTemp("/tmp", "writ-postgres") // t.TempDir's parent is closed to other users
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	var as syscall.SysProcAttr
	if os.Getuid() == 0 {
		require.NoError(t, os.Chown(dir, nobody, nobody))
		as.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	run := func(program string, args ...string) ([]byte, error) {
		cmd := exec.Command(filepath.Join(bin, program), append([]string{"-D", "data"}, args...)...)
		cmd.Dir, cmd.SysProcAttr = dir, &as
		return cmd.CombinedOutput()
	}
	out, err := run("initdb", "-U", "writ", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	require.NoError(t, err, string(out))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	port := listener.Addr().(*net.TCPAddr).Port
	require.NoError(t, listener.Close())
	stop := func() { _, _ = run("pg_ctl", "stop", "-m", "immediate") }
	t.Cleanup(stop)
	out, err = run("pg_ctl", "start", "-w", "-l", "log", "-o", fmt.Sprintf("-h 127.0.0.1 -p %d -k '' -F", port))
	require.NoError(t, err, string(out))
	return fmt.Sprintf("postgres://writ:hunter22@127.0.0.1:%d/postgres?sslmode=disable", port), stop
}
