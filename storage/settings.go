package storage

import (
	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/policy"
)

// Settings are what users set on a cluster.
type Settings struct {
	Region      string
	Tolerations []policy.Toleration
	// Autoscaler holds the defaults for Pool.Autoscaler.
	Autoscaler map[string]string
	// Reporting is what applies to a pool that does not say otherwise.
	Reporting Reporting
}

// Reporting says which boot reports are wanted.
type Reporting struct {
	// Off means none at all.
	Off bool
	// Output asks for the end of a failed boot's output.
	Output bool
}

func reportingOf(pool *recordv1.Pool, settings *recordv1.Settings) Reporting {
	reporting := Reporting{Off: settings.GetDisableBootReports(), Output: settings.GetBootOutput()}
	if pool != nil && pool.BootOutput != nil {
		reporting.Output = pool.GetBootOutput()
	}
	return reporting
}

// AdmitFunc judges the next region and tolerations of a cluster. It returns the tolerations to store, or refuses.
type AdmitFunc func(old, next policy.ClusterSettings, creating bool) ([]policy.Toleration, error)

// onRecords is the function as a records.AdmitFunc. A nil function admits everything.
func (admit AdmitFunc) onRecords(old, next *recordv1.Settings, creating bool) error {
	if admit == nil {
		return nil
	}
	tolerations, err := admit(policySettingsOf(old), policySettingsOf(next), creating)
	if err != nil {
		return err
	}
	next.Tolerations = Settings{Tolerations: tolerations}.record().GetTolerations()
	return nil
}

func policySettingsOf(record *recordv1.Settings) policy.ClusterSettings {
	return policy.ClusterSettings{Region: record.GetRegion(), Tolerations: settingsOf(record).Tolerations}
}

func settingsOf(record *recordv1.Settings) Settings {
	settings := Settings{Region: record.GetRegion(), Autoscaler: record.GetAutoscaler(), Reporting: reportingOf(nil, record)}
	for _, t := range record.GetTolerations() {
		settings.Tolerations = append(settings.Tolerations, policy.Toleration{Key: t.GetKey(), Value: t.GetValue()})
	}
	return settings
}

func (s Settings) record() *recordv1.Settings {
	record := &recordv1.Settings{
		Region:             s.Region,
		Autoscaler:         s.Autoscaler,
		DisableBootReports: s.Reporting.Off,
		BootOutput:         s.Reporting.Output,
	}
	for _, t := range s.Tolerations {
		record.Tolerations = append(record.Tolerations, &recordv1.Toleration{Key: t.Key, Value: t.Value})
	}
	return record
}
