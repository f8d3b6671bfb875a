package report

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
)

// FindModuleRoot returns directory or its nearest ancestor that contains a go.mod, or "" if there is none.
func FindModuleRoot(directory string) string {
	for ; filepath.Dir(directory) != directory; directory = filepath.Dir(directory) {
		if _, err := os.Stat(filepath.Join(directory, "go.mod")); err == nil {
			return directory
		}
	}
	return ""
}

// makeModuleRelative returns source ("file:line") relative to its module's root. A path in a dependency keeps
// the module's name and version.
func makeModuleRelative(source string) string {
	if !filepath.IsAbs(source) {
		// With -trimpath, a file path starts with the module path.
		if info, ok := debug.ReadBuildInfo(); ok {
			return strings.TrimPrefix(source, info.Main.Path+"/")
		}
		return source
	}
	root := FindModuleRoot(filepath.Dir(source))
	if strings.Contains(filepath.Base(root), "@") {
		root = filepath.Dir(root)
	}
	if relative, err := filepath.Rel(root, source); err == nil {
		return filepath.ToSlash(relative)
	}
	return source
}
