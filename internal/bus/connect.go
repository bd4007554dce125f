// Package bus runs the embedded NATS server, and connects to it or to an external server.
package bus

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	reconnectDelay = 250 * time.Millisecond
	// pingInterval detects a dead peer within half a minute; the default takes six minutes.
	pingInterval = 10 * time.Second
)

// Connect returns a connection to address, a comma-separated list of NATS URLs. It succeeds even if the server is down,
// and the connection reconnects until it is closed. Credentials in address never appear in the log or in an error.
func Connect(address, name string, log *slog.Logger) (*nats.Conn, error) {
	return Security{}.Connect(address, name, log)
}

// Connect is like the package-level Connect, with the credentials and certificates of s.
func (s Security) Connect(address, name string, log *slog.Logger) (*nats.Conn, error) {
	return dialServer(address, name, log, s.buildClientOptions(address)...)
}

func dialServer(address, name string, log *slog.Logger, extraOptions ...nats.Option) (*nats.Conn, error) {
	if address == "" {
		return nil, errors.New("the NATS URL is empty")
	}
	// An outage is logged once, not on every reconnect attempt.
	var isDisconnected atomic.Bool
	onDisconnect := func(conn *nats.Conn, err error) {
		if err != nil && !conn.IsClosed() && !isDisconnected.Swap(true) {
			log.Warn("NATS is unreachable; reconnecting", "error", err)
		}
	}
	onConnect := func(conn *nats.Conn) {
		if isDisconnected.Swap(false) {
			log.Info("connected to NATS", "address", conn.ConnectedAddr())
		}
	}
	conn, err := nats.Connect(address, append([]nats.Option{
		nats.Name(name),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(reconnectDelay),
		nats.PingInterval(pingInterval),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(onDisconnect),
		nats.ReconnectErrHandler(onDisconnect),
		nats.ConnectHandler(onConnect),
		nats.ReconnectHandler(onConnect),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) {
			if !conn.IsConnected() {
				onDisconnect(conn, err)
				return
			}
			log.Warn("NATS reported an error", "error", err)
		}),
	}, extraOptions...)...)
	// A URL's parse error quotes the URL, and its cause may quote a part of the password.
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return nil, errors.New("the NATS URL is malformed; expected nats://HOST:PORT, with any password percent-encoded")
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to NATS: %w", err)
	}
	return conn, nil
}
