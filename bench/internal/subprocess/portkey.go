package subprocess

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	portkeyPort    = "8790"
	portkeyVersion = "1.15.2"
	// portkeyManifest pins @hono/node-server, because Portkey's streaming fails with later versions.
	portkeyManifest = `{"dependencies": {"@portkey-ai/gateway": "` + portkeyVersion + `"}, "overrides": {"@hono/node-server": "1.14.0"}}`
)

// PortkeyURL is the base URL of the gateway that StartPortkey starts.
const PortkeyURL = "http://127.0.0.1:" + portkeyPort

// InstallPortkey installs Portkey's gateway in the user's cache directory with npm, and returns the path
// of its entry script. The installation needs network access, so call it before RunIsolated.
func InstallPortkey(ctx context.Context) (scriptPath string, err error) {
	cacheDir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	installDir := filepath.Join(cacheDir, "evalloop", "portkey-"+portkeyVersion)
	scriptPath = filepath.Join(installDir, "node_modules", "@portkey-ai", "gateway", "build", "start-server.js")
	if IsIsolated() {
		return scriptPath, nil
	}

	if err := os.MkdirAll(installDir, 0o700); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(installDir, "package.json"), []byte(portkeyManifest), 0o600); err != nil {
		return "", err
	}
	install := exec.CommandContext(ctx, "npm", "install", "--ignore-scripts", "--no-audit", "--prefix", installDir)
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("installing Portkey's gateway: %w\n%s", err, output)
	}
	return scriptPath, nil
}

// StartPortkey starts Portkey's gateway. It listens on all interfaces, so it requires RunIsolated.
func StartPortkey(ctx context.Context, dir string, isReady func() bool, scriptPath string) (*Process, error) {
	return StartIsolated(ctx, dir, isReady, "node", scriptPath, "--port="+portkeyPort, "--headless")
}
