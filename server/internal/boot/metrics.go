package boot

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/valyala/fasthttp"

	"github.com/bootstore/bootstore/storage"
)

type metrics struct {
	requests *prometheus.CounterVec
	// served is the series of status 200, which saves a look-up on each fetch.
	served  prometheus.Counter
	reports map[storage.BootState]prometheus.Counter
}

func newMetrics(registry prometheus.Registerer) *metrics {
	requests := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "bootstore_boot_requests_total",
		Help: "Requests to the boot listener, by HTTP status.",
	}, []string{"code"})
	// An alert on a rate needs the series from the start.
	requests.WithLabelValues("404")
	requests.WithLabelValues("503")
	reports := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "bootstore_boot_reports_total",
		Help: "Boot reports that were accepted, by the state that they report.",
	}, []string{"state"})
	return &metrics{
		requests: requests,
		served:   requests.WithLabelValues("200"),
		reports: map[storage.BootState]prometheus.Counter{
			storage.BootStarted:   reports.WithLabelValues("started"),
			storage.BootSucceeded: reports.WithLabelValues("succeeded"),
			storage.BootFailed:    reports.WithLabelValues("failed"),
		},
	}
}

func (m *metrics) count(code int) {
	if code == fasthttp.StatusOK {
		m.served.Inc()
	} else {
		m.requests.WithLabelValues(strconv.Itoa(code)).Inc()
	}
}
