package fleet

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/testkit"
)

const logTailLines = 40

// ReserveAddress reserves a loopback port until the test ends. The port is below the ephemeral
// range, so nothing takes it while its process is down. The UDP port of the same
// number stays bound as a lock against other test processes.
func ReserveAddress(t testing.TB) string {
	t.Helper()
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(8000))
		lock, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { lock.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
			return address
		}
	}
	t.Fatal("no free loopback port in 100 attempts")
	return ""
}

// Process is a service with its own directory, which can be started and killed repeatedly.
// If the test fails, the tail of the service's log is printed.
type Process struct {
	Service Service
	// URL is where it serves HTTP.
	URL string
	Dir string

	t       testing.TB
	command *exec.Cmd
	exited  chan struct{}
}

// New prepares a service whose config makes it listen on address.
func New(t testing.TB, service Service, address, configText string) *Process {
	p := &Process{Service: service, URL: "http://" + address, Dir: t.TempDir(), t: t}
	p.failOnError(os.WriteFile(filepath.Join(p.Dir, config.DefaultFile), []byte(configText), 0o600))
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("log tail of the %s:\n%s", p, p.ReadLogTail(logTailLines))
		}
	})
	return p
}

// NewNATS prepares a server that accepts clients at address. extraConfig is appended to its NATS config.
func NewNATS(t testing.TB, address, extraConfig string) *Process {
	monitorAddress := ReserveAddress(t)
	const configFormat = `server_name: %q
listen: %q
http: %q
jetstream {store_dir: data, sync_interval: always, max_file_store: 4GB}
%s
`
	return New(t, NATS, monitorAddress, fmt.Sprintf(configFormat, FormatNodeName(address), address, monitorAddress, extraConfig))
}

// FormatNodeName returns the cluster name of the server at address.
func FormatNodeName(address string) string {
	return "node" + address[strings.LastIndex(address, ":")+1:]
}

// Start launches the processes together, and waits until all are ready.
func Start(processes ...*Process) {
	for _, p := range processes {
		p.Launch()
	}
	for _, p := range processes {
		if !p.TryStart() {
			p.t.Fatalf("the %s did not start", p)
		}
	}
}

// Launch starts the process, unless it is running, and does not wait for it.
func (p *Process) Launch() {
	if p.command != nil {
		return
	}
	binary, err := os.Executable()
	p.failOnError(err)
	log, err := os.OpenFile(p.getLogPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	p.failOnError(err)
	defer log.Close()
	command := exec.Command(binary)
	command.Dir = p.Dir
	command.Env = []string{ServiceVariable + "=" + string(p.Service)}
	command.Stderr = log
	p.failOnError(command.Start())
	exited := make(chan struct{})
	p.command = command
	p.exited = exited
	go func() {
		defer close(exited)
		_ = command.Wait() // ProcessState has the result.
	}()
}

// TryStart launches the process, waits until it is ready or has exited, and reports whether it is ready.
func (p *Process) TryStart() (ready bool) {
	p.Launch()
	path := "/readyz"
	if p.Service == NATS {
		path = "/healthz"
	}
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	testkit.WaitUntil(p.t, "the "+p.String()+" is ready", func() bool {
		select {
		case <-p.exited:
			p.Wait()
			return true
		default:
		}
		response, err := client.Get(p.URL + path)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return p.command != nil
}

// Kill sends SIGKILL. The test fails if the process had already exited, or had a data race.
func (p *Process) Kill() {
	if p.command == nil {
		return
	}
	_ = p.command.Process.Kill() // It fails only if the process has ended.
	if state := p.Wait(); state.Exited() {
		p.t.Errorf("the %s exited before it was killed: %s", p, state)
	}
	if _, report, raced := strings.Cut(p.ReadLog(), "WARNING: DATA RACE"); raced {
		p.t.Errorf("the %s had a data race:%.6000s", p, report)
	}
}

// Signal sends a signal to the running process.
func (p *Process) Signal(signal os.Signal) {
	p.failOnError(p.command.Process.Signal(signal))
}

// Wait blocks until the running process exits, and returns its exit state.
func (p *Process) Wait() *os.ProcessState {
	<-p.exited
	state := p.command.ProcessState
	p.command = nil
	http.DefaultClient.CloseIdleConnections()
	return state
}

// ReadLog returns the contents of the service's log file, across all restarts.
func (p *Process) ReadLog() string {
	text, _ := os.ReadFile(p.getLogPath()) // There is none before the first run.
	return string(text)
}

// ReadLogTail returns the last count lines of the log.
func (p *Process) ReadLogTail(count int) string {
	lines := strings.Split(strings.TrimSpace(p.ReadLog()), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

func (p *Process) String() string { return string(p.Service) + " at " + p.URL }

func (p *Process) getLogPath() string { return filepath.Join(p.Dir, "log") }

func (p *Process) failOnError(err error) {
	if err != nil {
		p.t.Helper()
		p.t.Fatalf("the %s: %v", p, err)
	}
}
