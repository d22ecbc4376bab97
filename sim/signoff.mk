CHIP_MODEL ?= instruments
LIBERTY ?= $(or $(HOUGHCHIP_CELLS),/usr/share/qflow/tech/osu018/osu018_stdcells.lib)
NOTES ?= $(if $(HOUGHCHIP_DATA),$(HOUGHCHIP_DATA)/notes,houghchip/demo)
SOUNDS ?= $(if $(HOUGHCHIP_DATA),$(addprefix $(HOUGHCHIP_DATA)/,notes words esc10 urban solos),houghchip/demo)
SIGNOFF_NOTE ?= houghchip/demo/flute.flac
NOTE ?= houghchip/demo/piano.flac
SIGNOFF := $(BIN)/python -m houghchip.sim.signoff

.PHONY: signoff regression recognition long-stream coverage formal mutation netlist fmax asic
.PHONY: unpacked routed-gowin

signoff: regression long-stream coverage formal mutation netlist unpacked routed-gowin fmax ## Run every check of the hardware

regression: $(READY) ## Check golden = fast = RTL on every recording in NOTES=folder
	$(BIN)/houghchip compare --quiet --backend fast "$(NOTES)" $(ARGS)
	$(BIN)/houghchip compare --quiet --backend rtl "$(NOTES)" $(ARGS)

recognition: $(READY) ## Check each stage of the recogniser's RTL on every recording in NOTES=folder
	$(BIN)/houghchip compare --model "$(CHIP_MODEL)" --raw --quiet --resume "$(NOTES)" $(ARGS)

long-stream: $(READY) ## Check the recogniser's RTL on ten unbroken minutes of SOUNDS='folders'
	$(BIN)/python -m tools.long_stream "$(CHIP_MODEL)" $(SOUNDS) $(ARGS)

coverage: $(DEV_READY) icarus ## Print the functional coverage of the cocotb benches
	$(BIN)/pytest -q -s -m cocotb -k default tests/sim/benches/test_benches.py \
		tests/sim/benches/test_recogniser_benches.py

formal: $(DEV_READY) ## Prove exact votes, no overflow and the stream rules
	$(SIGNOFF) prove build/formal

mutation: $(DEV_READY) ## Plant faults in the synthesised cores, or in CORES=names, and catch them
	$(SIGNOFF) mutate build/mutation $(CORES)

netlist: $(DEV_READY) ## Run a real note through the parallel core's ECP5 netlist
	$(SIGNOFF) netlist build/netlist "$(SIGNOFF_NOTE)"

unpacked: $(DEV_READY) ## Run a real note through an iCE40 bitstream, unpacked to Verilog
	$(BIN)/houghchip build --board "$(BOARD)" -o build/unpacked
	$(SIGNOFF) netlist --built build/unpacked "$(NOTE)"

routed-gowin: $(DEV_READY) ## Run a real note through the Tang Nano's routed netlist
	$(BIN)/houghchip build --board tangnano9k -o build/routed-gowin
	$(SIGNOFF) netlist --built build/routed-gowin "$(SIGNOFF_NOTE)"

fmax: $(DEV_READY) ## Place and route the parallel core alone on an ECP5-25F, at three seeds
	$(SIGNOFF) fmax build/fmax $(ARGS)

asic: $(DEV_READY) ## Estimate area, speed and power in the cells of LIBERTY=path
	$(BIN)/houghchip asic --liberty "$(LIBERTY)" -o build/asic $(ARGS)
