package main

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// wrapper is text to insert around node. "$ID" in it is replaced with the quoted ID of the mutant.
type wrapper struct {
	node           ast.Node
	prefix, suffix string
}

// wrapInCall passes node through a function of package schemata.
func wrapInCall(function string, node ast.Node) []wrapper {
	return []wrapper{{node, function + "($ID, ", ")"}}
}

// operator is a mutation operator.
type operator struct {
	name string
	// match returns the instrumentation of the node at the cursor, or nil if that node is not a site.
	match func(*types.Info, inspector.Cursor) []wrapper
}

var operators = []operator{
	{"drop-watch", matchWatch},
	{"swallow-error", matchAPIError},
	{"skip-write", matchWrite},
	{"drop-owner", matchOwnerReference},
	{"drop-finalizer-removal", matchFinalizerRemoval},
	{"drop-requeue", matchRequeue},
	{"negate-guard", matchGuard},
}

const (
	controllerRuntime = "sigs.k8s.io/controller-runtime"
	resultType        = controllerRuntime + "/pkg/reconcile.Result"
)

var (
	// updateNames omits Create: a controller that creates nothing is too easy to detect.
	updateNames = []string{"Update", "Patch", "Apply", "Delete", "DeleteAllOf", "CreateOrUpdate", "CreateOrPatch"}
	writeNames  = append([]string{"Create"}, updateNames...)
	apiNames    = append([]string{"Get", "List"}, writeNames...)
)

func matchWatch(info *types.Info, cursor inspector.Cursor) []wrapper {
	call := asCall(info, cursor.Node(), controllerRuntime+"/pkg/builder", "Owns", "Watches", "WatchesMetadata", "WatchesRawSource")
	if call == nil {
		return nil
	}
	return append(wrapInCall("MutationReplaceBuilder", call.Fun.(*ast.SelectorExpr).X), wrapper{call, "MutationRestoreBuilder(", ")"})
}

func matchAPIError(info *types.Info, cursor inspector.Cursor) []wrapper {
	call := asAPICall(info, cursor.Node(), apiNames)
	if call == nil {
		return nil
	}
	switch cursor.Parent().Node().(type) {
	case *ast.ExprStmt, *ast.DeferStmt, *ast.GoStmt:
		return nil // The error is already discarded.
	}
	if _, isPair := info.TypeOf(call).(*types.Tuple); isPair {
		return []wrapper{{call, "MutationZeroSecond(", ")($ID)"}}
	}
	return wrapInCall("MutationZero", call)
}

func matchWrite(info *types.Info, cursor inspector.Cursor) []wrapper {
	return skipCall(asAPICall(info, cursor.Node(), updateNames))
}

func matchOwnerReference(info *types.Info, cursor inspector.Cursor) []wrapper {
	if field, ok := cursor.Node().(*ast.KeyValueExpr); ok && types.ExprString(field.Key) == "OwnerReferences" && !info.Types[field.Value].IsNil() {
		return wrapInCall("MutationZero", field.Value)
	}
	if call := asCall(info, cursor.Node(), "", "WithOwnerReferences"); call != nil {
		return wrapInCall("MutationDropArguments", call.Fun)
	}
	return skipCall(asCall(info, cursor.Node(), "", "SetControllerReference", "SetOwnerReference", "SetOwnerReferences"))
}

func matchFinalizerRemoval(info *types.Info, cursor inspector.Cursor) []wrapper {
	return skipCall(asCall(info, cursor.Node(), controllerRuntime, "RemoveFinalizer"))
}

func matchRequeue(info *types.Info, cursor inspector.Cursor) []wrapper {
	switch node := cursor.Node().(type) {
	case *ast.CompositeLit:
		if _, isAddressed := cursor.Parent().Node().(*ast.UnaryExpr); !isAddressed && len(node.Elts) > 0 && hasType(info, node, resultType) {
			return wrapInCall("MutationZero", node)
		}
	case *ast.AssignStmt:
		if field, ok := node.Lhs[0].(*ast.SelectorExpr); ok && len(node.Lhs) == 1 && hasType(info, field.X, resultType) {
			return wrapInCall("MutationZero", node.Rhs[0])
		}
	}
	return skipCall(asCall(info, cursor.Node(), "k8s.io/client-go/util/workqueue", "AddAfter", "AddRateLimited"))
}

// matchGuard omits "err != nil": its negation ends every reconcile early, which is too easy to detect.
func matchGuard(info *types.Info, cursor inspector.Cursor) []wrapper {
	statement, ok := cursor.Node().(*ast.IfStmt)
	if !ok || isErrorCheck(info, statement.Cond) || !isInReconcileCode(info, cursor) {
		return nil
	}
	for node := range ast.Preorder(statement.Body) {
		if _, isReturn := node.(*ast.ReturnStmt); isReturn || asAPICall(info, node, writeNames) != nil {
			return wrapInCall("MutationNegate", statement.Cond)
		}
	}
	return nil
}

func isErrorCheck(info *types.Info, condition ast.Expr) bool {
	comparison, ok := condition.(*ast.BinaryExpr)
	return ok && comparison.Op == token.NEQ && hasType(info, comparison.X, "error") && info.Types[comparison.Y].IsNil()
}

// isInReconcileCode reports whether a function that encloses cursor has a context parameter.
func isInReconcileCode(info *types.Info, cursor inspector.Cursor) bool {
	for function := range cursor.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		for child := range function.Children() {
			if signature, ok := child.Node().(*ast.FuncType); ok && slices.ContainsFunc(signature.Params.List, func(parameter *ast.Field) bool {
				return hasType(info, parameter.Type, "context.Context")
			}) {
				return true
			}
		}
	}
	return false
}

func skipCall(call *ast.CallExpr) []wrapper {
	if call == nil {
		return nil
	}
	return wrapInCall("MutationSkipCall", call.Fun)
}

// asCall returns node if it calls one of names in a package whose path starts with packagePrefix, and otherwise nil.
func asCall(info *types.Info, node ast.Node, packagePrefix string, names ...string) *ast.CallExpr {
	if call, ok := node.(*ast.CallExpr); ok {
		if callee := typeutil.Callee(info, call); callee != nil && slices.Contains(names, callee.Name()) && strings.HasPrefix(callee.Pkg().Path(), packagePrefix) {
			return call
		}
	}
	return nil
}

// asAPICall is asCall for the functions of controller-runtime that take a context and return an error.
func asAPICall(info *types.Info, node ast.Node, names []string) *ast.CallExpr {
	call := asCall(info, node, controllerRuntime, names...)
	if call == nil || len(call.Args) == 0 || !hasType(info, call.Args[0], "context.Context") || info.Types[call].IsVoid() {
		return nil
	}
	return call
}

func hasType(info *types.Info, expression ast.Expr, name string) bool {
	return types.TypeString(types.Unalias(info.TypeOf(expression)), nil) == name
}
