package main

import (
	"maps"
	"slices"

	gateway "github.com/aws/aws-cdk-go/awscdk/v2/awsapigateway"
	watch "github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"
	"github.com/aws/jsii-runtime-go"

	"writ/shared/backend/aws/stack"
)

// watch adds the alarms, the topic that they go to, and the dashboard.
func (d *deployment) watch(api gateway.RestApi) {
	topic := awssns.NewTopic(d.stack, new("Alarms"), &awssns.TopicProps{EnforceSSL: new(true)})
	topic.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{awsiam.NewServicePrincipal(new("cloudwatch.amazonaws.com"), nil)},
		Actions:    jsii.Strings("sns:Publish"), Resources: &[]*string{topic.TopicArn()},
		Conditions: &map[string]any{"StringEquals": map[string]string{"aws:SourceAccount": d.config.Account}},
	}))
	d.output("AlarmTopic", *topic.TopicArn())

	var alarms []interfacesawscloudwatch.IAlarmRef
	add := func(id string, metric watch.Metric, options *watch.CreateAlarmOptions) {
		a := metric.CreateAlarm(d.stack, &id, options)
		a.AddAlarmAction(awscloudwatchactions.NewSnsAction(topic))
		alarms = append(alarms, a)
	}
	alarm := func(id, why string, metric watch.Metric, threshold float64) {
		add(id, metric, &watch.CreateAlarmOptions{
			AlarmDescription: &why, Threshold: &threshold, EvaluationPeriods: new(1.0), TreatMissingData: watch.TreatMissingData_NOT_BREACHING,
		})
	}
	own := func(name, statistic string) watch.Metric {
		return watch.NewMetric(&watch.MetricProps{
			Namespace: new(stack.Namespace), MetricName: &name, Statistic: &statistic, DimensionsMap: &map[string]*string{"Env": &d.config.Env},
		})
	}
	alarm("APIErrors", "The API answered with 5xx five times in five minutes.", api.MetricServerError(nil), 5)
	alarm("RunsRestarted", "An execution died or never started, and its run was restarted.", own(stack.Restarts, "Sum"), 1)
	alarm("ExecutorThrottled", "Steps are waiting for Lambda concurrency.", d.functions[stack.Executor].MetricThrottles(nil), 5)
	add("ReconcilerSilent", own(stack.OpenRuns, "SampleCount"), &watch.CreateAlarmOptions{
		AlarmDescription: new("The reconciler has not run for fifteen minutes."), Threshold: new(1.0), EvaluationPeriods: new(3.0),
		ComparisonOperator: watch.ComparisonOperator_LESS_THAN_THRESHOLD, TreatMissingData: watch.TreatMissingData_BREACHING,
	})
	var errors, durations []watch.IMetric
	for _, id := range slices.Sorted(maps.Keys(d.functions)) {
		if f := d.functions[id]; id != stack.Setup {
			alarm(id+"Errors", "The function failed three times in five minutes; its log says why.", f.MetricErrors(nil), 3)
			errors = append(errors, f.MetricErrors(&watch.MetricOptions{Label: &id}))
			durations = append(durations, f.MetricDuration(&watch.MetricOptions{Label: &id, Statistic: new("p95")}))
		}
	}

	graph := func(title string, metrics ...watch.IMetric) watch.IWidget {
		return watch.NewGraphWidget(&watch.GraphWidgetProps{Title: &title, Left: &metrics, Width: new(8.0)})
	}
	watch.NewDashboard(d.stack, new("Dashboard"), &watch.DashboardProps{
		DashboardName: new(d.config.Name() + "-" + d.config.Region),
		Widgets: &[]*[]watch.IWidget{
			{watch.NewAlarmStatusWidget(&watch.AlarmStatusWidgetProps{Alarms: &alarms, Width: new(24.0)})},
			{
				graph("Runs", own(stack.RunsEnded, "Sum"), own(stack.RunsFailed, "Sum"), own(stack.OpenRuns, "Maximum")),
				graph("Executions replaced", own(stack.Restarts, "Sum"), own(stack.HandOvers, "Sum")),
				graph("API", api.MetricCount(nil), api.MetricClientError(nil), api.MetricServerError(nil)),
			},
			{
				graph("Function errors", errors...), graph("Function time, p95", durations...),
				graph("Journal", d.journal.MetricConsumedWriteCapacityUnits(nil), d.journal.Metric(new("TransactionConflict"), &watch.MetricOptions{Statistic: new("Sum")})),
			},
		},
	})
}
