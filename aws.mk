# Writ on an emulator of AWS. WORKSPACE and ENV choose what is deployed.

EMULATOR_PID := .tools/aws/emulator.pid

.PHONY: local-aws local-aws-down localstack

local-aws: build
	@sh scripts/tools/aws.sh
	@kill -0 $$(cat $(EMULATOR_PID) 2>/dev/null) 2>/dev/null || \
		{ nohup localstack/ministack.sh >.tools/aws/emulator.log 2>&1 & echo $$! >$(EMULATOR_PID); }
	@localstack/up.sh
	@echo 'Paste those aliases, then try: admin run hello; approver approve RUN. To stop: make local-aws-down'

local-aws-down:
	@if [ -f $(EMULATOR_PID) ]; then kill $$(cat $(EMULATOR_PID)); rm $(EMULATOR_PID); fi

localstack: build
	@sh scripts/tools/aws.sh
	docker compose -f localstack/compose.yaml up --detach
	@localstack/up.sh
