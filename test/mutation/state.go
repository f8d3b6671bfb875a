package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// state is the content of the results file.
type state struct {
	// Mutants lists every site of the subjects from which Sample was drawn.
	Mutants []mutant
	// Gates maps the ID of each reached mutant to the first gate that reaches it.
	Gates  map[string]string
	Seed   uint64
	Sample []string
	// Baselines holds the unmutated runs by gate, and Results the mutated runs by mutant ID.
	Baselines, Results map[string]result
}

// loadState returns an empty state if path does not exist.
func loadState(path string) (*state, error) {
	s := &state{Gates: map[string]string{}, Baselines: map[string]result{}, Results: map[string]result{}}
	encoded, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(encoded, s)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return s, nil
}

// save replaces the file at path atomically.
func (s *state) save(path string) error {
	encoded, err := json.Marshal(s, json.Deterministic(true), jsontext.Multiline(true))
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path+".tmp", encoded, 0o644)); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}
