package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/levelcheck/levelcheck/harness/internal/coverage"
	"github.com/levelcheck/levelcheck/harness/internal/report"
	"github.com/levelcheck/levelcheck/harness/internal/verdict"
)

func (h *Harness) buildCoverageReport(summary verdict.Summary) coverage.Report {
	scope := coverage.Scope{CRDs: h.config.crds, Samples: h.config.rules.Samples, Permissions: h.config.rules.Permissions}
	for _, fixture := range h.config.subject.Fixtures {
		scope.Fixtures = append(scope.Fixtures, fixture.Object)
	}
	// The paths contain the samples' map keys, and have not passed through a worker's redaction.
	for _, path := range summary.EditableFields {
		scope.EditableFields = append(scope.EditableFields, h.secrets.Redact(path))
	}
	for _, path := range summary.UnsweptFields {
		scope.UnsweptFields = append(scope.UnsweptFields, h.secrets.Redact(path))
	}
	return coverage.BuildReport(scope, &summary.Coverage)
}

// writeCoveragePage writes the HTML page of finished, and returns its path.
func (h *Harness) writeCoveragePage(finished report.Search) (string, error) {
	name := "coverage"
	if h.workerConfig.CallIndex > 1 {
		name += fmt.Sprint("-", h.workerConfig.CallIndex)
	}
	var page bytes.Buffer
	basePath, err := h.prepareReportPath(name)
	if err := errors.Join(err, report.WriteCoverageHTML(&page, h.getTestName(), finished)); err != nil {
		return "", err
	}
	return basePath + ".html", os.WriteFile(basePath+".html", page.Bytes(), 0o644)
}
