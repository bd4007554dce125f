//go:build unix

// Package mlflowtest runs a real MLflow server for tests, which are skipped without one.
package mlflowtest

import (
	"bufio"
	"context"
	_ "embed"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

//go:embed app.py
var application string

func failOnError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start starts an MLflow server with the traces of app.py, and returns its URL. readScores lists each trace's scores
// through MLflow's own client, and can be called once.
func Start(t *testing.T) (url string, readScores func() string) {
	url, newCommand := startServer(t)
	app := newCommand("python", "-c", application)
	stdin, err := app.StdinPipe()
	failOnError(t, err)
	stdout, err := app.StdoutPipe()
	failOnError(t, err)
	failOnError(t, app.Start())
	output := bufio.NewReader(stdout)
	_, err = output.ReadString('\n')
	failOnError(t, err)
	return url, func() string {
		failOnError(t, stdin.Close())
		scores, err := io.ReadAll(output)
		failOnError(t, err)
		failOnError(t, app.Wait())
		return string(scores)
	}
}

// startServer returns the server's URL, and a constructor for commands of the same Python environment.
func startServer(t *testing.T) (string, func(name string, arguments ...string) *exec.Cmd) {
	program := os.Getenv("EVALLOOP_MLFLOW")
	if program == "" {
		t.Skip("the environment variable EVALLOOP_MLFLOW is not set")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	failOnError(t, err)
	failOnError(t, listener.Close())
	url := "http://" + listener.Addr().String()
	dir := t.TempDir()
	bin := filepath.Dir(program)
	newCommand := func(name string, arguments ...string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), filepath.Join(bin, name), arguments...)
		command.Dir = dir
		command.Stderr = t.Output()
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
		command.Env = []string{
			"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + dir, "MLFLOW_TRACKING_URI=" + url,
			"MLFLOW_DISABLE_TELEMETRY=true", "DO_NOT_TRACK=true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false",
		}
		return command
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	server := newCommand(filepath.Base(program), "server",
		"--host", "127.0.0.1", "--port", port, "--workers", "1", "--backend-store-uri", "sqlite:///mlflow.db")
	failOnError(t, server.Start())
	startupCtx, cancelStartup := context.WithTimeout(context.Background(), 5*time.Minute)
	var waitGroup sync.WaitGroup
	waitGroup.Go(func() {
		t.Log("MLflow exited:", server.Wait())
		cancelStartup()
	})
	t.Cleanup(waitGroup.Wait)
	for startupCtx.Err() == nil {
		if response, err := http.Get(url + "/health"); err == nil {
			response.Body.Close()
			return url, newCommand
		}
		time.Sleep(200 * time.Millisecond)
	}
	t.Fatal("MLflow exited or timed out before /health responded")
	return "", nil
}
