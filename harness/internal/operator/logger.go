package operator

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// reconcileLogLevel is the verbosity at which controller-runtime logs the start and the end of each reconcile.
// The log is the only interface through which an unmodified controller reports them.
const reconcileLogLevel = 5

// logSink is the logger of a process. If process is nil, it is a global logger and resolves the process from
// the calling goroutine.
type logSink struct {
	process    *Process
	parent     *logSink
	objectName string
	values     []any
	// request is set in the logger that instrumentController creates for a reconcile.
	request *reconcileRequest
	// reconcileID is set if this logger belongs to a reconcile.
	reconcileID types.UID
}

func (p *Process) newLogger() logr.Logger { return logr.New(&logSink{process: p}) }

func (s *logSink) Init(logr.RuntimeInfo) {}

func (s *logSink) Enabled(level int) bool {
	if level == reconcileLogLevel {
		return s.reconcileID != ""
	}
	return level <= 1 && isLogging.Load() || level == 0 && interceptsLeaseLoss.Load()
}

func (s *logSink) WithName(name string) logr.LogSink {
	return &logSink{process: s.process, parent: s, reconcileID: s.reconcileID, objectName: name}
}

func (s *logSink) WithValues(values ...any) logr.LogSink {
	child := &logSink{process: s.process, parent: s, reconcileID: s.reconcileID, values: values}
	if len(values) == 2 && values[0] == "reconcileID" && s.reconcileID == "" {
		child.reconcileID, _ = values[1].(types.UID)
		child.process = s.getProcess()
	}
	return child
}

func (s *logSink) getProcess() *Process {
	if s.process != nil {
		return s.process
	}
	return getCurrentProcess()
}

func (s *logSink) Info(level int, message string, values ...any) {
	observeElectionLog(message)
	p := s.getProcess()
	if p == nil {
		return
	}
	after, delayed := strings.CutPrefix(message, "Reconcile done, requeueing after ")
	switch {
	case level != reconcileLogLevel:
		s.printLine(p, message, values)
	case message == "Reconciling":
		s.startReconcile(p)
	case message == "Reconcile successful":
		s.endReconcile(p, func(*Reconcile) {})
	case message == "Reconcile done, requeueing":
		s.endReconcile(p, func(running *Reconcile) { running.Retry = true })
	case delayed:
		s.endReconcile(p, func(running *Reconcile) { running.RequeueAfter, _ = time.ParseDuration(after) })
	}
}

func (s *logSink) Error(err error, message string, values ...any) {
	observeElectionLog(message)
	p := s.getProcess()
	if p == nil {
		return
	}
	s.printLine(p, message, append(slices.Clip(values), "error", err))
	p.mutex.Lock()
	p.lastError = errors.New(message)
	if err != nil {
		p.lastError = fmt.Errorf("%s: %w", message, err)
	}
	p.mutex.Unlock()

	if cause := findNotRegisteredError(err); cause != nil {
		p.reportConfigError("%v; %s", cause, addToSchemeHint)
	}
	if message == "Reconciler error" && err != nil {
		s.endReconcile(p, func(running *Reconcile) {
			running.Record.Err, running.Retry = err.Error(), !errors.Is(err, reconcile.TerminalError(nil))
		})
	}
}

func (s *logSink) startReconcile(p *Process) {
	running := &Reconcile{}
	s.parent.fillIdentity(running)
	running.QueueKey = running.Record.Controller + "\x00" + running.Record.Subject.String() + running.QueueKey
	p.mutex.Lock()
	isRunning := p.reconciles[s.reconcileID] != nil
	if !isRunning {
		p.reconciles[s.reconcileID] = running
	}
	p.mutex.Unlock()
	if !isRunning {
		p.host.OnReconcileStart(running)
	}
}

func (s *logSink) endReconcile(p *Process, setResult func(*Reconcile)) {
	p.mutex.Lock()
	running := p.reconciles[s.reconcileID]
	delete(p.reconciles, s.reconcileID)
	p.mutex.Unlock()
	if running != nil {
		setResult(running)
		p.host.OnReconcileEnd(running)
	}
}

// fillIdentity sets the controller and the subject of running from the logger's request. Its names and values add
// the subject's kind, and identify the reconciles of a controller that is not added to the manager.
func (s *logSink) fillIdentity(running *Reconcile) {
	if s == nil {
		return
	}
	s.parent.fillIdentity(running)
	if s.request != nil {
		s.request.fillIdentity(running)
	}
	r := &running.Record
	if s.objectName != "" {
		r.Controller = s.objectName
	}
	for i := 0; i+1 < len(s.values); i += 2 {
		switch v := s.values[i+1].(type) {
		case klog.ObjectRef:
			r.Subject.Namespace, r.Subject.Name = v.Namespace, v.Name
		case types.NamespacedName:
			r.Subject.Namespace, r.Subject.Name = v.Namespace, v.Name
		case string:
			switch s.values[i] {
			case "controller":
				r.Controller = v
			case "controllerGroup":
				r.Subject.Group = v
			case "controllerKind":
				r.Subject.Kind = v
			case "namespace":
				r.Subject.Namespace = v
			case "name":
				r.Subject.Name = v
			}
		}
	}
}

// startupMessagePattern matches what controller-runtime logs at every start.
var startupMessagePattern = regexp.MustCompile(`^(Starting |Registering a \w+ webhook|Conversion webhook enabled)`)

func (s *logSink) printLine(p *Process, message string, values []any) {
	if p.env.Log == nil || p.killContext.Err() != nil || s.reconcileID == "" && startupMessagePattern.MatchString(message) {
		return
	}
	var running Reconcile
	s.fillIdentity(&running)
	if name := running.Record.Subject.Name; name != "" {
		values = append([]any{"name", name}, values...)
	}
	_, line := funcr.NewFormatter(funcr.Options{LogInfoLevel: new("")}).FormatInfo(0, message, values)
	p.env.Log(strings.TrimPrefix(line, `"msg"=`))
}
