package render

import (
	"testing"

	values "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

func TestValuesFitTheirSchemasAsUnderHelm(t *testing.T) {
	const port = `{"properties": {"port": {"$ref": "#/$defs/port"}}, "$defs": {"port": {"type": "integer", "maximum": 10}}}`
	schemas := []string{port, `{"required": ["name"]}`, `{"type": 1}`, `{`, `{"$schema": "http://json-schema.org/draft-07/schema#", "additionalProperties": false}`}
	for _, schema := range schemas {
		for _, given := range []map[string]any{{}, {"port": 1.0}, {"port": 11}, {"port": "1"}, {"name": "a"}} {
			alone := &chart.Chart{Metadata: &chart.Metadata{Name: "inner"}, Schema: []byte(schema)}
			outer := &chart.Chart{Metadata: &chart.Metadata{Name: "outer"}}
			outer.AddDependency(new(*alone))
			for c, all := range map[*chart.Chart]map[string]any{alone: given, outer: {"inner": given}} {
				if err := values.ValidateAgainstSchema(c, all); fitsSchemas(c, all) != (err == nil) {
					t.Errorf("%s with %v and %s: Helm says %v", c.Name(), all, schema, err)
				}
			}
		}
	}
}
