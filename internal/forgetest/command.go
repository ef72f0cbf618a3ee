package forgetest

import (
	"os"
	"os/exec"
)

// GitCommand returns a command of git's in a folder. It commits as Sam, reads none of
// the machine's settings, and never prompts.
func GitCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-c", "user.name=Sam", "-c", "user.email=sam@example.com"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_TERMINAL_PROMPT=0"}
	return cmd
}
