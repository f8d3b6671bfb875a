// Package backend provides the clusters that schedules run on.
package backend

import (
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver"
)

// Simulated is the backend that creates a new API server model for each run.
type Simulated struct {
	Catalog *apiserver.Catalog
	// Admission holds the webhook configurations and the operator's roles. Open sets its Seed and Webhooks.
	Admission apiserver.Options
}

// Open returns an empty cluster.
func (s *Simulated) Open(seed uint32, webhooks api.Webhooks) (api.Server, error) {
	options := s.Admission
	options.Seed, options.Webhooks = uint64(seed), webhooks
	return apiserver.New(s.Catalog, options), nil
}

// Admit configures the webhooks and roles of every later run.
func (s *Simulated) Admit(o apiserver.Options) error {
	s.Admission = o
	return nil
}

// Close does nothing, because the model holds no resources.
func (s *Simulated) Close() {}
