package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/levelcheck/levelcheck/internal/manifest"
	"github.com/levelcheck/levelcheck/internal/rbac"
	"github.com/levelcheck/levelcheck/properties"
)

// readPermissions sets rules.Permissions and rbacStatus. A problem with cfg.RBAC is an error. A problem with
// the default directory only turns the check off, because the user has not asked for it.
func (r *resolvedConfig) readPermissions(cfg Config) error {
	isExplicit, isChecked := cfg.RBAC != nil, slices.Contains(r.listPropertyNames(), properties.RBAC.Name)
	switch {
	case len(cfg.RBAC) > 0 && !isChecked:
		return errors.New("Config.RBAC needs properties.RBAC among Config.Properties")
	case !isChecked:
		return nil
	case isExplicit && len(cfg.RBAC) == 0:
		r.rbacStatus = "not checked: Config.RBAC is empty"
		return nil
	}
	paths := cfg.RBAC
	if !isExplicit {
		paths = findRBACDirectories(cfg.CRDs)
	}
	grants, err := r.manifests.ReadGrants(paths)
	if len(paths) == 0 {
		err = errors.New("there is no directory rbac beside or above Config.CRDs; list the roles in Config.RBAC")
	} else if cfg.Setup == nil && len(cfg.Operators) > 1 && !isExplicit {
		err = errors.New("Config.Operators has several entries; list the roles of the first in Config.RBAC")
	}
	switch {
	case err != nil && isExplicit:
		return fmt.Errorf("Config.RBAC: %w", err)
	case err != nil:
		r.rbacStatus = "not checked: " + err.Error()
	default:
		r.rbacStatus = "checked against " + strings.Join(paths, ", ")
		r.rules.Permissions = map[string]*properties.Permissions{r.subject.Operators[0].Name: new(properties.Permissions(grants))}
	}
	return nil
}

// getGrants returns the roles that answer the operator's reviews of its own access, or nil if there are none.
func (r *resolvedConfig) getGrants() *rbac.Grants {
	return (*rbac.Grants)(r.rules.Permissions[r.subject.Operators[0].Name])
}

// dependencyPathPattern matches a path in the module cache or in a vendor directory.
var dependencyPathPattern = regexp.MustCompile(`@v\d|(^|/)vendor/`)

// findRBACDirectories returns the directories named rbac that belong to crdPaths and contain YAML. It skips a
// dependency's CRDs, whose roles are those of another operator.
func findRBACDirectories(crdPaths []string) (directories []string) {
	for _, crdPath := range crdPaths {
		// The operator itself may be a dependency of the test's module.
		if len(crdPaths) > 1 && dependencyPathPattern.MatchString(filepath.ToSlash(crdPath)) {
			continue
		}
		directory := findNearPath(crdPath, "rbac", func(path string) bool {
			entries, _ := os.ReadDir(path) // It may not exist.
			return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return manifest.IsDataFileName(entry.Name()) })
		})
		if directory != "" && !slices.Contains(directories, directory) {
			directories = append(directories, directory)
		}
	}
	return directories
}

// findNearPath returns the first path that matches, among name in the three directories above crdPath, or "".
// That covers kubebuilder's layout.
func findNearPath(crdPath, name string, matches func(path string) bool) string {
	for _, ancestor := range []string{"..", "../..", "../../.."} {
		if path := filepath.Join(crdPath, ancestor, name); matches(path) {
			return path
		}
	}
	return ""
}
