package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	startTimeout = 10 * time.Second
	restartDelay = 500 * time.Millisecond
	// minFreeBytes is twice the largest block that NATS writes.
	minFreeBytes = 16 << 20
)

// instance is one run of the embedded server.
type instance struct {
	*server.Server
	log *serverLog
}

func startInstance(natsOptions *server.Options, log *slog.Logger) (*instance, error) {
	embedded, err := server.NewServer(natsOptions.Clone())
	if err != nil {
		return nil, err
	}
	logger := &serverLog{log: log, fatal: make(chan error, 1), failedWrite: make(chan string, 1)}
	started := &instance{Server: embedded, log: logger}
	embedded.SetLogger(started.log, false, false)

	// Start reports a failure only through Fatalf, which it calls before it returns.
	embedded.Start()
	select {
	case err = <-started.log.fatal:
	default:
		if !embedded.ReadyForConnections(startTimeout) {
			err = fmt.Errorf("the embedded server did not accept connections within %s", startTimeout)
		}
	}
	if err != nil {
		started.close()
		return nil, err
	}
	return started, nil
}

func (i *instance) close() {
	i.Shutdown()
	i.WaitForShutdown()
}

// superviseInstance restarts the server after a failed write. Otherwise the affected stream would never
// acknowledge a write again, even after space is freed. While the server is down, its clients fail fast.
func (s *Server) superviseInstance(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case cause := <-s.current.Load().log.failedWrite:
			s.log.Error("the embedded NATS server failed to write, and is stopped until its disk has 16 MiB free",
				"store", s.natsOptions.StoreDir, "error", cause)
			s.current.Load().close()
			s.restartInstanceWhenWritable(ctx)
		}
	}
}

func (s *Server) restartInstanceWhenWritable(ctx context.Context) {
	probeData := make([]byte, minFreeBytes)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(restartDelay):
		}
		probe := filepath.Join(s.natsOptions.StoreDir, "probe")
		if errors.Join(os.WriteFile(probe, probeData, 0o600), os.Remove(probe)) != nil {
			continue
		}
		next, err := startInstance(s.natsOptions, s.log)
		if err != nil {
			s.log.Error("failed to restart the embedded NATS server; retrying", "error", err)
			continue
		}
		s.current.Store(next)
		s.log.Info("the embedded NATS server has restarted")
		return
	}
}

// serverLog forwards the server's warnings and errors to log. NATS reports a failed start or write only through its
// logger, so the first of each is also sent on a channel.
type serverLog struct {
	log         *slog.Logger
	fatal       chan error
	failedWrite chan string
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, args ...any) {
	// This warning is about passwords in a NATS config file, which the embedded server does not use.
	if strings.HasPrefix(format, "Plaintext passwords detected") {
		return
	}
	l.forwardMessage(slog.LevelWarn, fmt.Sprintf(format, args...))
}

func (l *serverLog) Errorf(format string, args ...any) {
	l.forwardMessage(slog.LevelError, fmt.Sprintf(format, args...))
}

func (l *serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
		l.Errorf(format, args...)
	}
}

func (l *serverLog) forwardMessage(level slog.Level, message string) {
	l.log.Log(context.Background(), level, "NATS: "+message)
	if strings.Contains(strings.ToLower(message), "critical write error") || strings.Contains(message, syscall.ENOSPC.Error()) {
		select {
		case l.failedWrite <- message:
		default:
		}
	}
}
