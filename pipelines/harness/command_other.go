//go:build !unix

package harness

import "os/exec"

// setProcessGroupKill does nothing on systems without process groups: cancellation kills only the program itself.
func setProcessGroupKill(*exec.Cmd) {}
