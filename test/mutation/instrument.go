package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"
)

//go:embed schemata/schemata.go
var schemataSource string

// schemataFileName is the name of the copy of schemataSource in an instrumented package.
const schemataFileName = "mutation_schemata.go"

// mutant is one mutation operator at one site.
type mutant struct {
	// ID is subject/operator/function/ordinal. The ordinal counts the operator's sites in the function, from 1.
	ID, Subject, Operator string
	// Position is file:line, with the package's import path as the directory.
	Position     string
	IsThirdParty bool
}

// instrumentSubject loads the packages of s from directory. It returns their mutants, and the instrumented source
// files by path.
func instrumentSubject(ctx context.Context, directory string, s subject) ([]mutant, map[string]string, error) {
	loaded, err := packages.Load(&packages.Config{Context: ctx, Dir: directory, Mode: packages.LoadSyntax}, s.packages...)
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return cmp.Compare(a.PkgPath, b.PkgPath) })
	var mutants []mutant
	sources, siteCounts := map[string]string{}, map[string]int{}
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			return nil, nil, fmt.Errorf("loading %s: %w", p.PkgPath, p.Errors[0])
		}
		for file := range inspector.New(p.Syntax).Root().Children() {
			tokenFile := p.Fset.File(file.Node().Pos())
			var wrappers []wrapper
			for _, site := range findSites(p.TypesInfo, file) {
				prefix := s.name + "/" + site.operator + "/" + site.function
				siteCounts[prefix]++
				id := fmt.Sprintf("%s/%d", prefix, siteCounts[prefix])
				position := fmt.Sprintf("%s/%s:%d", p.PkgPath, filepath.Base(tokenFile.Name()), tokenFile.Line(site.position))
				mutants = append(mutants, mutant{ID: id, Subject: s.name, Operator: site.operator, Position: position, IsThirdParty: s.module != ""})
				replacer := strings.NewReplacer("$ID", strconv.Quote(id))
				for _, w := range site.wrappers {
					wrappers = append(wrappers, wrapper{w.node, replacer.Replace(w.prefix), replacer.Replace(w.suffix)})
				}
			}
			if len(wrappers) == 0 {
				continue
			}
			source, err := os.ReadFile(tokenFile.Name())
			if err != nil {
				return nil, nil, err
			}
			sources[tokenFile.Name()] = applyWrappers(tokenFile, string(source), wrappers)
			sources[filepath.Join(p.Dir, schemataFileName)] = strings.Replace(schemataSource, "\npackage schemata\n", "\npackage "+p.Name+"\n", 1)
		}
	}
	return mutants, sources, nil
}

// site is a node that a mutation operator matches.
type site struct {
	operator, function string
	position           token.Pos
	wrappers           []wrapper
}

// findSites returns the sites in the functions of file, in source order.
func findSites(info *types.Info, file inspector.Cursor) (sites []site) {
	for function := range file.Preorder((*ast.FuncDecl)(nil)) {
		declaration := function.Node().(*ast.FuncDecl)
		name := declaration.Name.Name
		if declaration.Recv != nil {
			receiver, _, _ := strings.Cut(types.ExprString(declaration.Recv.List[0].Type), "[")
			name = strings.TrimPrefix(receiver, "*") + "." + name
		}
		for cursor := range function.Preorder() {
			position := cursor.Node().Pos()
			if call, ok := cursor.Node().(*ast.CallExpr); ok {
				position = call.Lparen // All calls of a method chain start at one position.
			}
			for _, o := range operators {
				if wrappers := o.match(info, cursor); wrappers != nil {
					sites = append(sites, site{o.name, name, position, wrappers})
				}
			}
		}
	}
	slices.SortStableFunc(sites, func(a, b site) int { return cmp.Compare(a.position, b.position) })
	return sites
}

// applyWrappers inserts wrappers into source. It preserves line numbers.
func applyWrappers(file *token.File, source string, wrappers []wrapper) string {
	// Each wrapper encloses those of smaller nodes.
	slices.SortStableFunc(wrappers, func(a, b wrapper) int { return cmp.Compare(a.node.End()-a.node.Pos(), b.node.End()-b.node.Pos()) })
	prefixes, suffixes := make([]string, len(source)), make([]string, len(source))
	for _, w := range wrappers {
		first, last := file.Offset(w.node.Pos()), file.Offset(w.node.End())-1
		prefixes[first], suffixes[last] = w.prefix+prefixes[first], suffixes[last]+w.suffix
	}
	var output strings.Builder
	for i := range len(source) {
		output.WriteString(prefixes[i] + source[i:i+1] + suffixes[i])
	}
	return output.String()
}
