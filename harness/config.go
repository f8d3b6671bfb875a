package harness

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/workload"
	"github.com/levelcheck/levelcheck/models/builtin"
	"github.com/levelcheck/levelcheck/models/network"
	"github.com/levelcheck/levelcheck/properties"
)

// Config describes a test. The first four fields enable every default fault and property.
type Config struct {
	// Scheme holds the operator's Go types.
	Scheme *runtime.Scheme
	// CRDs lists files and directories of CustomResourceDefinitions.
	CRDs []string
	// Samples lists files and directories of objects. User actions are derived from the custom
	// resources among them, or from all if there is none. The others exist from the start, and
	// actions change those that the operator reads.
	Samples []string
	// Setup adds the controllers to a manager. It runs again, on a new manager, at each restart.
	Setup func(ctrl.Manager) error

	// Options returns the options of Setup's manager, and is called for each start. The harness sets the
	// scheme and the logger, and turns off every listener.
	Options func() ctrl.Options
	// Operators lists more operators. Each runs and crashes independently. Setup may then be nil.
	Operators []Operator
	// Webhooks lists files and directories of webhook configurations, as in config/webhook. The
	// handlers that Setup registers are called in process.
	Webhooks []string
	// RBAC lists files and directories of roles and role bindings. The property rbac checks the requests
	// of Setup's operator, or else of the first in Operators, against the roles that are bound to service
	// accounts. By default it is the directory rbac beside or above the CRDs, as in config/rbac. An empty
	// list that is not nil turns the check off.
	RBAC []string
	// Objects exist from the start, and no user action changes them.
	Objects []client.Object
	// Outside names the kinds of resource in a modelled outside system. See package outside.
	Outside []string
	// Network registers the handlers that answer the operators' calls to Pods, Services and outside hosts: HTTP,
	// exec, logs and TCP. It is called once in each run that makes such a call, so its local variables can hold the
	// state of the simulated application.
	Network func(n *network.Handlers)
	// Cluster tunes the models of Kubernetes' own controllers.
	Cluster builtin.Options

	// Actions tunes the user actions that are derived from Samples.
	Actions workload.Options
	// Workload replaces those actions.
	Workload workload.Generator
	// Faults replaces faults.Default(). An empty list that is not nil turns faults off.
	Faults []faults.Kind

	// Properties replaces properties.Default().
	Properties []properties.Property
	// Goal returns nil if the cluster is in the expected state at quiescence.
	Goal func(context.Context, client.Reader) error
	// Within bounds the time from the last action or fault to the last change. Zero is no bound.
	Within time.Duration
	// Invariants return nil for every state that is ever stored.
	Invariants []func(context.Context, client.Reader) error
	// Ignore declares intended behavior. An entry is one of:
	//   - a finding's ID, such as "no-leak/Secret/{owner}-password", as a failure report prints it;
	//   - a property and a field, with everything below it, such as "idempotence/Widget.status.attempts";
	//   - a field or a kind for all properties, such as "Widget.status.attempts" or "Job".
	Ignore []string
	// Strict names waivers to disable (see [properties.ListWaivers]), and properties. A property's advisories
	// then fail the test, and its waivers for what a controller can avoid are disabled.
	Strict []string
	// Accept maps the IDs of known bugs to the reason for accepting each. They do not fail the test, and the
	// search continues after them. A shorter ID, such as "no-leak/Pod", covers every ID that starts with it.
	Accept map[string]string

	// Runs is the number of random schedules, and sets the budget of the systematic sweep. It is 300 if
	// zero, and LEVELCHECK_RUNS overrides it.
	Runs int
}

// Operator is one more process under test. It has either Setup or Run.
type Operator struct {
	// Name identifies the operator in traces and saved counterexamples.
	Name string
	// Setup is like Config's Setup. The context ends when this start of the operator does.
	Setup func(context.Context, ctrl.Manager) error
	// Options is like Config's Options.
	Options func() ctrl.Options
	// Run is the main function of a plain client-go operator. It blocks until the context ends.
	// Returning counts as the process's exit.
	Run func(context.Context, *rest.Config) error
	// Replicas is 2 by default if Options turns on leader election, and otherwise 1.
	Replicas int
}
