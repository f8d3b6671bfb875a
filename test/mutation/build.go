package main

import (
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// build is the instrumented test binary of a suite.
type build struct {
	// directory holds a go.mod, the copies of third-party modules, the binary, and the working directory of each gate.
	directory string
	// testDirectory is the suite's package in the checkout.
	testDirectory string
	// fingerprint identifies the binary and LEVELCHECK_RUNS. A stored result is reused only if it is unchanged.
	fingerprint string
	mutants     []mutant
}

func (b *build) getBinaryPath() string { return filepath.Join(b.directory, "gate.test") }

// buildSuite instruments and compiles s. directory is replaced; a constant path lets Go reuse its build cache.
func buildSuite(ctx context.Context, root, directory string, s suite) (*build, error) {
	b := &build{directory: directory, testDirectory: filepath.Join(root, s.testDirectory)}
	if err := errors.Join(os.RemoveAll(directory), os.MkdirAll(directory, 0o755)); err != nil {
		return nil, err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, s.moduleDirectory, name))
		if err := errors.Join(err, os.WriteFile(filepath.Join(directory, name), content, 0o644)); err != nil {
			return nil, err
		}
	}
	sources := map[string]string{}
	for _, subject := range s.subjects {
		mutants, subjectSources, err := instrumentSubject(ctx, b.testDirectory, subject)
		if err == nil && subject.module != "" {
			subjectSources, err = b.copyModule(ctx, root, subject, subjectSources)
		}
		if err != nil {
			return nil, err
		}
		b.mutants = append(b.mutants, mutants...)
		maps.Copy(sources, subjectSources)
	}
	overlayPath, err := writeOverlay(directory, sources)
	if err != nil {
		return nil, err
	}
	if _, err := runCommand(ctx, b.testDirectory, "go", "test", "-c", "-vet=off", "-modfile", filepath.Join(directory, "go.mod"), "-overlay", overlayPath, "-o", b.getBinaryPath()); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(b.getBinaryPath())
	b.fingerprint = fmt.Sprintf("%.6x", sha256.Sum256(binary))
	if count := os.Getenv(scheduleCountVariable); count != "" {
		b.fingerprint += " with " + scheduleCountVariable + "=" + count
	}
	return b, err
}

// copyModule replaces the module of s with a copy, because an overlay cannot replace files in the module cache. It
// returns sources with the paths of the copy.
func (b *build) copyModule(ctx context.Context, root string, s subject, sources map[string]string) (map[string]string, error) {
	original, err := runCommand(ctx, b.testDirectory, "go", "list", "-m", "-f", "{{.Dir}}", s.module)
	if err != nil {
		return nil, err
	}
	copyDirectory, copiedSources := filepath.Join(b.directory, s.name), map[string]string{}
	for path, source := range sources {
		copiedSources[copyDirectory+strings.TrimPrefix(path, original)] = source
	}
	// The tests run "go list" below b.directory, where the relative path of levelcheck does not resolve.
	_, err = runCommand(ctx, b.directory, "go", "mod", "edit", "-replace", s.module+"="+copyDirectory, "-replace", "github.com/levelcheck/levelcheck="+root)
	return copiedSources, errors.Join(err, os.CopyFS(copyDirectory, os.DirFS(original)))
}

// writeOverlay writes sources to directory, and returns the value of go build's -overlay flag.
func writeOverlay(directory string, sources map[string]string) (string, error) {
	replacements := map[string]string{}
	for path, source := range sources {
		replacements[path] = filepath.Join(directory, fmt.Sprintf("%.4x-%s.txt", sha256.Sum256([]byte(path)), filepath.Base(path)))
		if err := os.WriteFile(replacements[path], []byte(source), 0o644); err != nil {
			return "", err
		}
	}
	overlayPath := filepath.Join(directory, "overlay.json")
	encoded, err := json.Marshal(struct{ Replace map[string]string }{replacements})
	return overlayPath, errors.Join(err, os.WriteFile(overlayPath, encoded, 0o644))
}

// runCommand runs a program in directory, and returns its standard output without surrounding space.
func runCommand(ctx context.Context, directory, program string, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, program, arguments...)
	command.Dir, command.Stderr = directory, os.Stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output)), nil
}
