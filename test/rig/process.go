package rig

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Process is a long-running program that a test may kill and start again.
type Process struct {
	Path string
	Args []string
	// Env is added to the environment.
	Env []string

	t       testing.TB
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// NewProcess returns a process that is not started. A data race in it fails the test.
func NewProcess(t testing.TB, path string, args ...string) *Process {
	p := &Process{Path: path, Args: args, t: t, logPath: WriteFile(t, "log", "")}
	t.Cleanup(func() {
		p.Kill()
		log := p.Log()
		if at := strings.Index(log, "WARNING: DATA RACE"); at >= 0 {
			t.Errorf("%s: %.6000s", filepath.Base(path), log[at:])
		} else if t.Failed() {
			t.Logf("the log of %s ends:\n%s", filepath.Base(path), log[max(0, len(log)-3000):])
		}
	})
	return p
}

// environment keeps the user's own settings for bootstore, traces and proxies out of a test.
func environment(extra []string) []string {
	var env []string
	for _, setting := range os.Environ() {
		isOurs := strings.HasPrefix(setting, "BOOTSTORE_") || strings.HasPrefix(setting, "OTEL_")
		if !isOurs && !strings.Contains(strings.ToLower(setting), "_proxy=") {
			env = append(env, setting)
		}
	}
	env = append(env, "GORACE=atexit_sleep_ms=0")
	return append(env, extra...)
}

// Launch starts the program, and does not wait until it is ready.
func (p *Process) Launch() {
	p.t.Helper()
	log, err := os.OpenFile(p.logPath, os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(p.t, err)
	defer log.Close()
	cmd := exec.Command(p.Path, p.Args...)
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.Env = environment(p.Env)
	require.NoError(p.t, cmd.Start())
	exited := make(chan struct{})
	p.cmd = cmd
	p.exited = exited
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(exited)
	}()
}

// Await waits until ready returns true. It fails if the program exits first.
func (p *Process) Await(ready func() bool) {
	p.t.Helper()
	p.await(Patience, 2*time.Millisecond, ready)
}

// AwaitSlow is Await for what may take longer than Patience. It calls ready less often.
func (p *Process) AwaitSlow(patience time.Duration, ready func() bool) {
	p.t.Helper()
	p.await(patience, 100*time.Millisecond, ready)
}

func (p *Process) await(patience, interval time.Duration, ready func() bool) {
	p.t.Helper()
	deadline := time.After(patience)
	for !ready() {
		select {
		case <-p.exited:
			p.t.Fatalf("%s exited", p.Path)
		case <-deadline:
			p.t.Fatalf("%s did not get ready", p.Path)
		case <-time.After(interval):
		}
	}
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the program has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill sends SIGKILL, and waits until the program has exited.
func (p *Process) Kill() {
	if p.cmd != nil {
		p.Signal(syscall.SIGKILL)
		<-p.exited
	}
}

// Stop sends SIGTERM, and expects a clean exit.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	assert.Zero(p.t, p.Wait())
}

// Wait waits until the program has exited, and returns its exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not exit", p.Path)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Log returns all that the program has printed, over all its runs.
func (p *Process) Log() string { return ReadFile(p.t, p.logPath) }

// Command is a short-lived program.
type Command struct {
	Args, Env []string
	Stdin     []byte
	Dir       string
}

// Result is how a Command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs the command to its end.
func (c Command) Run(t testing.TB) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Stdin = bytes.NewReader(c.Stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.Env = environment(c.Env)
	cmd.Dir = c.Dir
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if cmd.ProcessState == nil || ctx.Err() != nil { // it did not start, or it timed out
		t.Fatalf("running %s: %v\n%.2000s", c.Args[0], err, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Output runs a command that must succeed, and returns its standard output.
func (c Command) Output(t testing.TB) string {
	t.Helper()
	result := c.Run(t)
	require.Zero(t, result.Code, "%v: %s%s", c.Args, result.Stdout, result.Stderr)
	return result.Stdout
}
