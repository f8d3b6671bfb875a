package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxFileSize is several times the size of the largest CRD bundles that projects ship.
const maxFileSize = 64 << 20

// file is a path as the user would write it, and the absolute path with symbolic links resolved.
type file struct{ path, realPath string }

// listFiles returns the file at path, or the manifests in the directory tree at path.
func listFiles(path string) ([]file, error) {
	if path == "" {
		return nil, errors.New("a path is empty; expected a YAML or JSON file, or a directory")
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		absolutePath, _ := filepath.Abs(path) // It only improves the message.
		return nil, fmt.Errorf("%s does not exist (resolved to %s); relative paths start at the test's package directory", path, absolutePath)
	}
	return appendFiles(nil, path, true, map[string]bool{})
}

// appendFiles follows symbolic links. visited holds the real paths of directories, which ends cycles.
func appendFiles(files []file, path string, isRoot bool, visited map[string]bool) ([]file, error) {
	absolutePath, absErr := filepath.Abs(path)
	realPath, linkErr := filepath.EvalSymlinks(absolutePath)
	info, err := os.Stat(path)
	switch {
	case err != nil || absErr != nil || linkErr != nil:
		return nil, fmt.Errorf("resolving %s: %w", path, cmp.Or(err, absErr, linkErr))
	case !info.IsDir() && (isRoot || IsDataFileName(info.Name()) && !strings.HasPrefix(strings.ToLower(info.Name()), "kustomization.")):
		return append(files, file{path, realPath}), nil
	case !info.IsDir() || visited[realPath]:
		return files, nil
	}
	visited[realPath] = true
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil && !strings.HasPrefix(entry.Name(), ".") {
			files, err = appendFiles(files, filepath.Join(path, entry.Name()), false, visited)
		}
	}
	return files, err
}

// IsDataFileName reports whether name has a YAML or JSON extension and is not hidden.
func IsDataFileName(name string) bool {
	return !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// ReadFile returns the content of the regular file at path, which may have at most maxSize bytes.
func ReadFile(path string, maxSize int64) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxSize:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxSize>>20)
	}
	return os.ReadFile(path)
}
