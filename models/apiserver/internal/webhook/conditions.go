package webhook

import (
	"errors"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// getConditionEnv omits the variable "authorizer", because the model has no authorization.
var getConditionEnv = sync.OnceValues(func() (*cel.Env, error) {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().Extend(
		cel.Variable("object", cel.DynType), cel.Variable("oldObject", cel.DynType), cel.Variable("request", cel.DynType))
})

// programCache maps an expression to its cel.Program.
var programCache sync.Map

func compileCondition(expression string) (cel.Program, error) {
	if program, ok := programCache.Load(expression); ok {
		return program.(cel.Program), nil
	}
	env, err := getConditionEnv()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	program, err := env.Program(ast)
	if err == nil {
		programCache.Store(expression, program)
	}
	return program, err
}

// evaluateMatchConditions reports whether all conditions are true. A false one takes precedence over errors.
func evaluateMatchConditions(conditions []registrationv1.MatchCondition, r *admissionv1.AdmissionRequest) (bool, error) {
	if len(conditions) == 0 {
		return true, nil
	}
	request, _, err := jsonvalue.ParseObject(jsonvalue.Marshal(r))
	if err != nil {
		return false, err
	}
	variables := map[string]any{"request": request, "object": request["object"], "oldObject": request["oldObject"]}
	var evaluationErrors []error
	for _, c := range conditions {
		program, err := compileCondition(c.Expression)
		if err != nil {
			return false, kind.UnsupportedError(fmt.Sprintf("the webhook match condition %q (%v)", c.Name, err))
		}
		if result, _, err := program.Eval(variables); err != nil {
			evaluationErrors = append(evaluationErrors, fmt.Errorf("expression '%s' resulted in error: %w", c.Expression, err))
		} else if result.Value() != true {
			return false, nil
		}
	}
	return len(evaluationErrors) == 0, errors.Join(evaluationErrors...)
}
