package harness

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/levelcheck/levelcheck/harness/internal/report"
	"github.com/levelcheck/levelcheck/internal/manifest"
)

// testNamePattern matches a test function's name, or a string literal that may name a subtest.
var testNamePattern = regexp.MustCompile(`func ((?:Test|Fuzz)[\pL\pN_]*)\(|"((?:[^"\\\n]|\\.)*)"`)

// reportOrphanedFiles fails the test for saved files under root whose test function no longer exists. For a
// subtest it only warns, because subtest names may be computed. It reads the package's sources, so
// that tests behind build tags count, and does nothing if they are unavailable.
func (h *Harness) reportOrphanedFiles(root string) {
	h.tb.Helper()
	isDeclared := map[string]bool{}
	sources, _ := filepath.Glob("*_test.go") // The pattern is valid.
	for _, source := range sources {
		text, err := os.ReadFile(source)
		h.requireNoError(err)
		for _, match := range testNamePattern.FindAllStringSubmatch(string(text), -1) {
			for name := range strings.SplitSeq(filepath.ToSlash(getDirectoryName(match[1]+match[2])), "/") {
				isDeclared[name] = isDeclared[name] || match[1] != "" || !strings.HasPrefix(name, "Test") && !strings.HasPrefix(name, "Fuzz")
			}
		}
	}
	ownNames := strings.Split(filepath.ToSlash(getDirectoryName(h.getTestName())), "/")
	if !isDeclared[ownNames[0]] {
		return
	}
	_ = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error { // root may not exist.
		if err != nil || entry.IsDir() || !manifest.IsDataFileName(entry.Name()) {
			return err
		}
		names := strings.Split(path, "/")
		path = filepath.Join(root, path)
		message := fmt.Sprintf("%s is never replayed, because no test has the name of its directory; move it to the directory of the renamed test, such as %s, or delete it", path, filepath.Join(root, getDirectoryName(h.getTestName())))
		switch {
		case !isDeclared[names[0]]:
			h.reportError(message, path)
		case names[0] == ownNames[0] && isDeclared[ownNames[len(ownNames)-1]] && !isDeclared[names[len(names)-2]]:
			h.printText(report.EscapeOutput("levelcheck: warning: unless a subtest has a computed name, " + message))
		}
		return nil
	})
}
