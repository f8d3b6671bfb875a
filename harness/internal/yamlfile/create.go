package yamlfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Create atomically writes text to a new file at path, and creates its directory. If path exists, the error is fs.ErrExist.
func Create(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".tmp-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name()) //nolint:errcheck // Readers skip a leftover hidden file.
	_, err = temporary.Write(text)
	if err := errors.Join(err, temporary.Chmod(0o644), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Link(temporary.Name(), path) // Unlike a rename, a link never replaces an existing file.
}
