package saved

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/faults"
	"github.com/levelcheck/levelcheck/harness/schedule"
)

var (
	actionVerbs = []schedule.Verb{
		schedule.Create, schedule.Edit, schedule.EditStatus, schedule.Delete, schedule.Drift,
		schedule.Label, schedule.AddFinalizer, schedule.RemoveFinalizer, schedule.SetCondition, schedule.Disrupt,
	}
	requestVerbs        = []string{"", "get", "list", "watch", "create", "update", "patch", "apply", "delete", "deletecollection"}
	propagationPolicies = []metav1.DeletionPropagation{"", metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan}
)

// maxAttemptCount is the upper limit of File.AttemptCount.
const maxAttemptCount = 1000

// CheckFaults returns an error if a fault in s has a kind or mode that is not in kinds, lacks a key that its
// kind requires, or names an operator that is not in operatorNames.
func CheckFaults(s schedule.Schedule, kinds []faults.Kind, operatorNames []string) error {
	for i, fault := range s.Faults {
		kindIndex := slices.IndexFunc(kinds, func(kind faults.Kind) bool { return kind.Name == fault.Kind })
		switch {
		case kindIndex < 0:
			var names []string
			for _, kind := range kinds {
				names = append(names, kind.Name)
			}
			return fmt.Errorf("schedule.faults[%d]: kind is %q; expected a kind in Config.Faults: %v", i, fault.Kind, names)
		case fault.Mode != "" && !slices.Contains(kinds[kindIndex].Modes, fault.Mode):
			return fmt.Errorf("schedule.faults[%d]: mode is %q; expected a mode of %s: %v", i, fault.Mode, fault.Kind, kinds[kindIndex].Modes)
		case fault.Mode == "" && hasKind(fault, faults.Rewind, faults.SlowController):
			return fmt.Errorf("schedule.faults[%d]: mode is missing; expected one of %v", i, kinds[kindIndex].Modes)
		case fault.Of == "" && hasKind(fault, faults.StaleCache, faults.DroppedWatch, faults.DuplicateEvents, faults.SlowStart, faults.Rewind):
			return fmt.Errorf("schedule.faults[%d]: of is missing; expected the object kind that %s applies to", i, fault.Kind)
		case !fault.At.IsCall() && hasKind(fault, faults.APIError, faults.LostResponse, faults.Pause):
			return fmt.Errorf("schedule.faults[%d]: at.verb is missing; expected the verb of the request that %s applies to", i, fault.Kind)
		case !slices.Contains(operatorNames, fault.At.Operator):
			return fmt.Errorf("schedule.faults[%d]: at.operator is %q; expected one of %q", i, fault.At.Operator, operatorNames)
		}
	}
	return nil
}

func hasKind(fault schedule.Fault, kinds ...faults.Kind) bool {
	return slices.ContainsFunc(kinds, func(kind faults.Kind) bool { return kind.Name == fault.Kind })
}

func validateFile(file File) error {
	s := file.Schedule
	switch {
	case file.Property == "":
		return errors.New("property is missing")
	case s.Actions == nil:
		return errors.New("schedule.actions is missing")
	case file.AttemptCount < 0 || file.AttemptCount > maxAttemptCount:
		return fmt.Errorf("tries is %d; expected a value from 1 to %d", file.AttemptCount, maxAttemptCount)
	}
	isActionID := map[int]bool{0: true}
	for i, action := range s.Actions {
		if err := validateAction(action, isActionID); err != nil {
			return fmt.Errorf("schedule.actions[%d]: %w", i, err)
		}
		isActionID[action.ID] = true
	}
	for i, fault := range s.Faults {
		err := validateTrigger(fault.At, isActionID)
		if fault.Kind == "" || fault.For.Actions < 0 || fault.For.Time.Duration < 0 {
			err = fmt.Errorf("kind is %q, for.actions is %d and for.time is %s; expected a kind and values >= 0", fault.Kind, fault.For.Actions, fault.For.Time.Duration)
		}
		if err != nil {
			return fmt.Errorf("schedule.faults[%d]: %w", i, err)
		}
	}
	for i, yield := range s.Yields {
		err := validateTrigger(yield.At, isActionID)
		if !yield.At.IsCall() || yield.Steps < 1 {
			err = fmt.Errorf("at.verb is %q and steps is %d; expected a verb and steps >= 1", yield.At.Verb, yield.Steps)
		}
		if err != nil {
			return fmt.Errorf("schedule.yields[%d]: %w", i, err)
		}
	}
	return nil
}

func validateAction(action schedule.Action, isUsedID map[int]bool) error {
	switch {
	case action.ID < 1 || isUsedID[action.ID]:
		return fmt.Errorf("id is %d; expected a unique value >= 1", action.ID)
	case !slices.Contains(actionVerbs, action.Do):
		return fmt.Errorf("do is %q; expected one of %v", action.Do, actionVerbs)
	case action.Target.APIVersion == "" || action.Target.Kind == "" || action.Target.Name == "":
		return errors.New("target.apiVersion, target.kind or target.name is missing")
	case !slices.Contains(propagationPolicies, action.Propagation):
		return fmt.Errorf("propagation is %q; expected one of %v", action.Propagation, propagationPolicies[1:])
	case action.AfterWriteCount != nil && *action.AfterWriteCount < 0:
		return fmt.Errorf("rush is %d; expected a value >= 0", *action.AfterWriteCount)
	case action.Do == schedule.Disrupt && !slices.Contains(schedule.ListDisruptions(), action.Mode):
		return fmt.Errorf("mode is %q; expected one of %v", action.Mode, schedule.ListDisruptions())
	case action.Do != schedule.Disrupt && action.Mode != "":
		return fmt.Errorf("mode is %q and do is %q; only %s has a mode", action.Mode, action.Do, schedule.Disrupt)
	case action.Child != nil && action.Child.Field != "" && (action.Child.Field[0] != '/' || action.Do != schedule.Drift || action.Body != nil):
		return fmt.Errorf("child.field is %q; expected a JSON pointer such as /spec/replicas, in a drift action without a body", action.Child.Field)
	case action.Child != nil && action.Child.Index < 0:
		return fmt.Errorf("child.index is %d; expected a value >= 0", action.Child.Index)
	}
	return nil
}

func validateTrigger(trigger schedule.Trigger, isActionID map[int]bool) error {
	switch {
	case !isActionID[trigger.Action]:
		return fmt.Errorf("at.action is %d; expected 0 or the id of an action", trigger.Action)
	case !slices.Contains(requestVerbs, trigger.Verb):
		return fmt.Errorf("at.verb is %q; expected one of %v", trigger.Verb, requestVerbs[1:])
	case trigger.IsCall() && trigger.Kind == "":
		return errors.New("at.kind is missing; at.verb requires it")
	case trigger.Skip < 0:
		return fmt.Errorf("at.skip is %d; expected a value >= 0", trigger.Skip)
	}
	return nil
}
