// Package apiserver is an in-memory model of kube-apiserver, tested against the real one.
//
// A Server starts no goroutine or timer. Its responses depend only on its seed, the clock and the requests. A
// request for a feature that it lacks gets status 501 and the name of the feature.
package apiserver

import (
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/internal/rbac"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/store"
)

// Options configures a Server. The zero value is valid.
type Options struct {
	// Seed determines UIDs, generated names, cluster IPs, node ports and the first resourceVersion.
	Seed uint64
	// Mutating and Validating configure admission webhooks.
	Mutating   []admissionregistrationv1.MutatingWebhookConfiguration
	Validating []admissionregistrationv1.ValidatingWebhookConfiguration
	// Webhooks sends reviews to the path of a webhook's service or URL. If it is nil, no webhook is called, and
	// conversion changes only apiVersion.
	Webhooks api.Webhooks
	// Convert lists kinds that use the conversion webhook at "/convert" although their CRDs do not declare it.
	Convert []schema.GroupKind
	// Grants answers a caller's reviews of its own access. If it is nil, they allow everything. No other request is
	// subject to authorization.
	Grants *rbac.Grants
}

// Server is an in-memory API server. Do, Watch and the streams are not safe for concurrent use, but a webhook
// may call them reentrantly. ServeHTTP is safe for concurrent use.
type Server struct {
	// catalog is initialCatalog, updated with the CRDs that were written to this server.
	catalog, initialCatalog *Catalog
	options                 Options
	rand                    *rand.Rand
	startTime               time.Time

	tables                                     map[schema.GroupResource]*store.Table
	firstRevision, revision, compactedRevision uint64

	// httpMutex serializes ServeHTTP's access to the server.
	httpMutex sync.Mutex
}

var _ api.Server = (*Server)(nil)

var (
	namespaceResource = schema.GroupResource{Resource: "namespaces"}
	crdResource       = schema.GroupResource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}
)

// reservedRevisionCount is the number of revisions reserved for a server's namespaces and CRDs, besides one for each
// custom kind. Changing it changes the resourceVersions of every seed.
const reservedRevisionCount = 1056

// New returns a server that holds the catalog's CRDs and the initial objects of a new cluster.
func New(c *Catalog, o Options) *Server {
	s := &Server{catalog: c, initialCatalog: c, options: o, startTime: time.Now(), tables: map[schema.GroupResource]*store.Table{}}
	s.rand = rand.New(rand.NewPCG(o.Seed, 0x6c6576656c))
	s.firstRevision = 1000 + s.rand.Uint64N(9000)
	s.compactedRevision = s.firstRevision
	s.revision = s.firstRevision + reservedRevisionCount + uint64(len(c.kinds)-len(builtin.Kinds()))
	return s
}

// ByKind looks up a served resource by group and kind, in its storage version.
func (s *Server) ByKind(gk schema.GroupKind) (api.Resource, bool) { return s.catalog.ByKind(gk) }

// ByPlural looks up a served resource by group and plural name, in its storage version.
func (s *Server) ByPlural(gr schema.GroupResource) (api.Resource, bool) {
	return toResource(s.catalog.byPlural[gr])
}

// Do handles any request except a watch.
func (s *Server) Do(r api.Request) api.Response { return s.handleRequest(r, s.options.Webhooks) }

func (s *Server) handleRequest(r api.Request, webhooks api.Webhooks) api.Response {
	c := &requestContext{Server: s, Request: r, webhooks: webhooks}
	response, err := c.dispatchRequest()
	if reconcileErr := c.reconcileCRDs(); err == nil {
		err = reconcileErr
	}
	return c.finishResponse(response, err)
}

// Compact makes lists and new watches at earlier resourceVersions fail with 410 Gone. Open watches continue.
func (s *Server) Compact() { s.compactedRevision = s.revision }

// getTable returns the table of gr, and creates it with its initial objects on first use.
func (s *Server) getTable(gr schema.GroupResource) *store.Table {
	t := s.tables[gr]
	if t != nil {
		return t
	}
	t = &store.Table{}
	s.tables[gr] = t
	var objects []kind.Object
	revision := s.firstRevision
	switch gr {
	case namespaceResource:
		objects = builtin.InitialNamespaces()
	case crdResource:
		objects, revision = s.initialCatalog.getCRDObjects(), s.firstRevision+uint64(len(builtin.InitialNamespaces()))
	default:
		// These precede firstRevision, so that they are independent of the number of CRDs.
		initial := builtin.GetInitialObjects()[gr]
		objects, revision = initial.Objects, uint64(initial.FirstIndex)
	}
	for _, o := range objects {
		revision++
		o = o.ShallowCopy()
		// A separate generator keeps a read that creates the table from changing later UIDs.
		o.SetMeta("uid", newUID(rand.New(rand.NewPCG(s.options.Seed, revision))))
		o.SetMeta("creationTimestamp", kind.FormatTimestamp(s.startTime))
		o.SetMeta("resourceVersion", strconv.FormatUint(revision, 10))
		t.Commit(store.Event{Revision: revision, After: store.NewVersion(s.initialCatalog.byPlural[gr], o, revision)})
	}
	return t
}

func newUID(r *rand.Rand) string {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], r.Uint64()&^0xf000|0x4000)
	binary.BigEndian.PutUint64(id[8:], r.Uint64()>>2|1<<63)
	return id.String()
}

// clusterView implements kind.Cluster.
type clusterView struct{ *Server }

func (c clusterView) Rand() *rand.Rand { return c.rand }

func (c clusterView) List(gr schema.GroupResource) (objects []kind.Object) {
	for _, v := range c.getTable(gr).ListAt(c.revision) {
		objects = append(objects, v.Object)
	}
	return objects
}

func (c clusterView) Get(gr schema.GroupResource, namespace, name string) kind.Object {
	if v := c.getTable(gr).Get(store.NewKey(namespace, name)); v != nil {
		return v.Object
	}
	return kind.Object{}
}
