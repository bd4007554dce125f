package setup

import "github.com/evalloop/evalloop/routing"

func checkPrices(cfg routing.Config, models routing.ModelCheck, findings *report) {
	findings.startSection("Paid models")
	for _, model := range models.ChargedModels {
		if model.MissingFromCatalog {
			findings.addWarning("%s/%s is not in the provider's catalog", model.Provider, model.ID)
		}
		if model.PriceSource == "" {
			findings.addWarning("%s/%s has no known price, so the conservative default price applies; set router.providers.%[1]s.prices",
				model.Provider, model.ID)
		} else {
			findings.addOK("%s/%s uses the price from the %s", model.Provider, model.ID, model.PriceSource)
		}
	}

	if len(models.ChargedModels) > 0 && cfg.Spend.DailyUSD == nil && cfg.Spend.MonthlyUSD == nil {
		findings.addWarning("no spend limit is configured; set router.spend.dailyUsd or monthlyUsd")
	}
}
