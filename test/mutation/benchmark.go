package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// benchmark builds the subjects, runs their gates, and saves each result.
type benchmark struct {
	options
	// mutex guards state while gates run.
	mutex sync.Mutex
	state *state
	// mutants, gates and builds cover the selected subjects. builds has the gates as its keys.
	mutants []mutant
	gates   []string
	builds  map[string]*build
}

// run runs the mutants that the options select.
func (b *benchmark) run(ctx context.Context) error {
	if err := b.buildSubjects(ctx); err != nil {
		return err
	}
	ids, gateByID := b.state.Sample, b.state.Gates
	if !b.rerunsSurvivors {
		if err := b.runBaselines(ctx, b.gates); err != nil {
			return err
		}
		gateByID = b.assignGates()
		if b.mutantID != "" {
			return b.runSingleMutant(ctx, gateByID[b.mutantID])
		}
		ids = drawSample(slices.DeleteFunc(slices.Clone(b.mutants), func(m mutant) bool { return gateByID[m.ID] == "" }), b.seed, b.count)
		b.state.Mutants, b.state.Gates, b.state.Seed, b.state.Sample = b.mutants, gateByID, b.seed, ids
		if err := b.state.save(b.resultsPath); err != nil {
			return err
		}
	}

	var pending []mutant
	var pendingGates []string
	for _, id := range ids {
		m, exists := b.findMutant(id)
		gate, previous := gateByID[id], b.state.Results[id]
		switch {
		case !exists || b.builds[gate] == nil:
			log.Printf("skipping %s, which is not a mutant of the selected subjects", id)
		case b.rerunsSurvivors && previous.Status != statusKilled, !b.rerunsSurvivors && previous.Fingerprint != b.builds[gate].fingerprint:
			pending, pendingGates = append(pending, m), append(pendingGates, gate)
		}
	}
	// A false alarm of a new build must not count as a kill.
	if err := b.runBaselines(ctx, slices.Compact(slices.Sorted(slices.Values(pendingGates)))); err != nil {
		return err
	}
	log.Printf("running %d of %d mutants", len(pending), len(ids))
	return runInParallel(ctx, b.parallelism, pending, func(ctx context.Context, m mutant) error { return b.runMutant(ctx, m, gateByID[m.ID]) })
}

func (b *benchmark) buildSubjects(ctx context.Context) error {
	b.builds = map[string]*build{}
	for _, suite := range suites {
		selected := slices.DeleteFunc(slices.Clone(suite.subjects), func(s subject) bool { return !b.isSubjectSelected(s.name) })
		if len(selected) == 0 {
			continue
		}
		log.Printf("building the %s subjects", suite.name)
		built, err := buildSuite(ctx, b.root, filepath.Join(b.root, outputDirectory, suite.name), suite)
		if err != nil {
			return err
		}
		b.mutants = append(b.mutants, slices.DeleteFunc(built.mutants, func(m mutant) bool { return !b.isSubjectSelected(m.Subject) })...)
		for _, s := range selected {
			gates, err := built.listGates(ctx, s)
			if err != nil {
				return err
			}
			for _, gate := range gates {
				if b.builds[gate] == nil {
					b.builds[gate], b.gates = built, append(b.gates, gate)
				}
			}
		}
	}
	if _, exists := b.findMutant(b.mutantID); b.mutantID != "" && !exists {
		return fmt.Errorf("-mutant is %q, and no site has that ID", b.mutantID)
	}
	return nil
}

func (b *benchmark) findMutant(id string) (mutant, bool) {
	if i := slices.IndexFunc(b.mutants, func(m mutant) bool { return m.ID == id }); i >= 0 {
		return b.mutants[i], true
	}
	return mutant{}, false
}

// runBaselines runs those of gates that have not passed on the current build, without a mutant.
func (b *benchmark) runBaselines(ctx context.Context, gates []string) error {
	gates = slices.DeleteFunc(slices.Clone(gates), func(gate string) bool { return b.state.Baselines[gate].Fingerprint == b.builds[gate].fingerprint })
	return runInParallel(ctx, b.parallelism, gates, func(ctx context.Context, gate string) error {
		r, err := b.builds[gate].runGate(ctx, gate, "", b.getLogPath(gate), b.timeout)
		if err != nil {
			return err
		}
		if r.Status != statusSurvived {
			return fmt.Errorf("%s does not pass without a mutant; see %s", gate, b.getLogPath(gate))
		}
		log.Printf("%s passes in %d s and reaches %d sites", gate, r.Seconds, len(r.IsInfected))
		return b.saveResult(b.state.Baselines, gate, r)
	})
}

// assignGates returns the value of state.Gates.
func (b *benchmark) assignGates() map[string]string {
	gateByID := map[string]string{}
	for _, gate := range slices.Backward(b.gates) {
		for id := range b.state.Baselines[gate].IsInfected {
			gateByID[id] = gate
		}
	}
	return gateByID
}

func (b *benchmark) runSingleMutant(ctx context.Context, gate string) error {
	m, _ := b.findMutant(b.mutantID) // buildSubjects has checked the ID.
	if gate == "" {
		return fmt.Errorf("no gate reaches %s at %s", m.ID, m.Position)
	}
	defer log.Printf("the gate's output is in %s", b.getLogPath(m.ID))
	return b.runMutant(ctx, m, gate)
}

func (b *benchmark) runMutant(ctx context.Context, m mutant, gate string) error {
	r, err := b.builds[gate].runGate(ctx, gate, m.ID, b.getLogPath(m.ID), b.timeout)
	if err != nil {
		return err
	}
	maps.DeleteFunc(r.IsInfected, func(id string, _ bool) bool { return id != m.ID })
	if r.Status == statusKilled && !r.IsInfected[m.ID] {
		r.Status = statusError // The mutation cannot have caused the finding.
	}
	log.Print(formatResult(m, r))
	return b.saveResult(b.state.Results, m.ID, r)
}

func (b *benchmark) saveResult(results map[string]result, key string, r result) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	results[key] = r
	return b.state.save(b.resultsPath)
}

// getLogPath returns the path of the output of a mutant or of an unmutated gate.
func (b *benchmark) getLogPath(name string) string {
	return filepath.Join(b.root, outputDirectory, "logs", name+".log")
}

// runInParallel calls run for each item, at most limit at a time, until one call fails.
func runInParallel[T any](ctx context.Context, limit int, items []T, run func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return run(ctx, item)
		})
	}
	return group.Wait()
}
