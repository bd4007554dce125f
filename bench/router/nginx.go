package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/evalloop/evalloop/bench/internal/subprocess"
)

// nginxConfigTemplate sets "user root" because root is the only user in the namespace. nginx ignores the
// directive when it runs as any other user.
const nginxConfigTemplate = `daemon off;
user root;
worker_processes auto;
worker_rlimit_nofile 16384;
pid nginx.pid;
events { worker_connections 16384; }
http {
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  keepalive_requests 10000000;
  upstream provider { server 127.0.0.1:%d; keepalive 128; keepalive_requests 10000000; }
  server {
    listen %s backlog=4096;
    client_body_buffer_size 256k;
    client_max_body_size 32m;
    location / { proxy_pass http://provider; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; }
  }
}
`

// newNginx writes nginx's config, and returns a gateway that has not been started.
func (b *benchmark) newNginx(ctx context.Context) (*gateway, error) {
	addresses, err := subprocess.FindFreeAddresses(1)
	if err != nil {
		return nil, err
	}
	configPath := filepath.Join(b.tempDir, "nginx.conf")
	nginx := &gateway{name: "nginx", url: "http://" + addresses[0]}
	nginx.startProcess = func(isReady func() bool) (*subprocess.Process, error) {
		return subprocess.Start(ctx, b.tempDir, isReady, "nginx", "-p", b.tempDir, "-c", configPath, "-e", "stderr")
	}
	return nginx, os.WriteFile(configPath, fmt.Appendf(nil, nginxConfigTemplate, b.upstreamPort, addresses[0]), 0o600)
}
