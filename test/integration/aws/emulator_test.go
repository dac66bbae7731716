//go:build integration

package aws

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var root, _ = filepath.Abs("../../..")

// emulate aims this process at WRIT_EMULATOR or, without one, at an emulator of
// its own, which enforces IAM and whose functions' calls are recorded.
func emulate(t *testing.T) (calls *recorder) {
	if os.Getenv("WRIT_EMULATOR") == "" {
		calls = startEmulator(t)
	}
	out, err := exec.Command("sh", "-c", ". "+root+"/localstack/env.sh && env -0").Output()
	require.NoError(t, err)
	for variable := range strings.SplitSeq(strings.TrimSuffix(string(out), "\x00"), "\x00") {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	for _, name := range []string{"AWS_PROFILE", "AWS_SESSION_TOKEN", "WRIT_URL", "WRIT_TOKEN"} {
		t.Setenv(name, "")
	}
	require.Eventually(t, func() bool {
		resp, err := http.Get(os.Getenv("AWS_ENDPOINT_URL") + "/_localstack/health")
		return err == nil && resp.Body.Close() == nil
	}, time.Minute, 100*time.Millisecond, "the emulator does not answer; has scripts/tools/aws.sh been run?")
	return calls
}

func startEmulator(t *testing.T) *recorder {
	dir := t.TempDir()
	certFile, keyFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	cert := selfSigned(t, certFile, keyFile)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	endpoint := "https://" + free.Addr().String()
	for _, name := range []string{"SSL_CERT_FILE", "AWS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"} {
		t.Setenv(name, certFile)
	}
	t.Setenv("WRIT_EMULATOR", endpoint)
	calls := record(t, endpoint, cert)

	var log bytes.Buffer
	cmd := exec.Command(root + "/localstack/ministack.sh")
	cmd.Env = append(os.Environ(), "PORT="+strconv.Itoa(free.Addr().(*net.TCPAddr).Port),
		"CERT="+certFile, "KEY="+keyFile, "WRIT_EMULATOR="+calls.url, "TMPDIR="+dir)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &log, &log, &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		require.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("the end of the emulator's log:\n%s", log.Bytes()[max(0, log.Len()-1000):])
		}
	})
	return calls
}

func selfSigned(t *testing.T, certFile, keyFile string) tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotAfter: time.Now().Add(24 * time.Hour), NotBefore: time.Now().Add(-time.Hour), IsCA: true, BasicConstraintsValid: true,
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = "emulator"
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}), 0o600))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

// must is for calls that only set a test up. guard turns its panic into a failure.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
