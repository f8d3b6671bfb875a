package controlplane

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// processReaper kills processes and removes a directory when this process exits. envtest starts each binary in its
// own process group, where it would outlive a killed test.
type processReaper struct {
	dir     string
	watcher *exec.Cmd
	// watcherStdin is closed when this process exits for any reason.
	watcherStdin io.Closer
}

// watcherScript waits for EOF. It renames the directory first, so that a wrapper script that is just starting cannot
// write its PID file and exits.
const watcherScript = `
read -r _
mv "$1" "$1.removing" || exit
pids=$(cat "$1.removing"/*.pid 2>/dev/null)
[ -z "$pids" ] || kill -KILL $pids
for pid in $pids; do
	attempts=0
	while kill -0 "$pid" && [ $((attempts += 1)) -lt 100 ]; do sleep 0.05; done
done
rm -rf "$1.removing"
`

func newProcessReaper() (*processReaper, error) {
	dir, err := os.MkdirTemp("", "levelcheck-controlplane-")
	if err != nil {
		return nil, err
	}
	r := &processReaper{dir: dir, watcher: exec.Command("/bin/sh", "-c", watcherScript, "watcher", dir)}
	r.watcher.SysProcAttr = newProcessGroupAttributes()
	if r.watcherStdin, err = r.watcher.StdinPipe(); err == nil {
		err = r.watcher.Start()
	}
	if err != nil {
		_ = os.Remove(dir)
		return nil, fmt.Errorf("starting the shell that cleans up after the control plane: %w", err)
	}
	return r, nil
}

// writeWrapperScript writes a script that records its PID and executes program, and returns its path.
func (r *processReaper) writeWrapperScript(name, program string) (string, error) {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	path := filepath.Join(r.dir, name)
	script := fmt.Sprintf("#!/bin/sh\necho $$ >%s && exec %s \"$@\"\n", quote(path+".pid"), quote(program))
	return path, os.WriteFile(path, []byte(script), 0o700)
}

// reapProcesses kills the processes and removes the directory.
func (r *processReaper) reapProcesses() error {
	if err := r.watcherStdin.Close(); err != nil {
		return err
	}
	return r.watcher.Wait()
}
