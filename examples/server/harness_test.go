//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The tests run the real program: the test binary, with this variable set.
const childEnvironmentVariable = "SERVER_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childEnvironmentVariable) != "" {
		main()
	}
	os.Exit(m.Run())
}

type process struct {
	t               *testing.T
	cmd             *exec.Cmd
	log             *bufio.Reader
	pictures, admin string // URLs
}

func start(t *testing.T, args ...string) *process {
	cmd := exec.CommandContext(t.Context(), os.Args[0], append(args, "-listen=127.0.0.1:0", "-admin=127.0.0.1:0")...)
	cmd.Env = append(os.Environ(), childEnvironmentVariable+"=1", "GORACE=atexit_sleep_ms=0")
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it, or wait has seen it exit
	p := &process{t: t, cmd: cmd, log: bufio.NewReader(stderr)}
	line, _ := p.log.ReadString('\n')
	if _, err := fmt.Sscanf(line, "server: pictures at %s and metrics at %s", &p.pictures, &p.admin); err != nil {
		t.Fatalf("the server began with %q", line)
	}
	p.admin = strings.TrimSuffix(p.admin, "/metrics")
	return p
}

func (p *process) terminate() {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		p.t.Fatal(err)
	}
}

// wait waits for a clean exit, and returns how many requests the server says it accepted.
func (p *process) wait() (accepted int) {
	rest, _ := io.ReadAll(p.log)
	err := p.cmd.Wait()
	if _, scanErr := fmt.Sscanf(string(rest), "server: stopped after %d", &accepted); err != nil || scanErr != nil {
		p.t.Fatalf("the server ended with %v and\n%s", err, rest)
	}
	return accepted
}

type vars struct {
	Accepted int
	Pool     struct{ Active, Queued int }
	Memstats struct{ HeapAlloc, StackInuse, Sys uint64 }
}

func (p *process) vars() (v vars) {
	if err := json.Unmarshal([]byte(expected(p.t, p.admin+"/debug/vars", http.StatusOK, "")), &v); err != nil {
		p.t.Fatal(err)
	}
	return v
}

func (p *process) waitUntil(description string, condition func(vars) bool) {
	for deadline := time.Now().Add(30 * time.Second); !condition(p.vars()); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("still waiting for %s", description)
		}
	}
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func get(url string) (status int, body string, err error) {
	resp, err := client.Get(url)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data), err
}

// expectResponse gets url, checks its status and that it mentions text, and returns it.
func expected(t *testing.T, url string, status int, text string) string {
	t.Helper()
	actual, body, err := get(url)
	if err != nil || actual != status || !strings.Contains(body, text) {
		t.Errorf("%s: got %d, %.200q and error %v, expected %d and %q", url, actual, body, err, status, text)
	}
	return body
}
