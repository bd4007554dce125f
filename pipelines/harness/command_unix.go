//go:build unix

package harness

import (
	"os/exec"
	"syscall"
)

// setProcessGroupKill starts command in its own process group, so that cancellation also kills its child processes.
func setProcessGroupKill(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
