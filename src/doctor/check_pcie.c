/* The NICs, and the bus between them and the GPUs. */
#include "base/sysfile.h"
#include "doctor/checks.h"
#include "plan/plan.h"
#include "topology/ports.h"

#include <stdlib.h>
#include <string.h>

static gp_syspath_t device_path(gp_bus_id_t bus_id, const char *file)
{
    return gp_syspath("/sys/bus/pci/devices/%s/%s", gp_bus_id_name(bus_id).text, file);
}

void gp_check_nics(const gp_patient_t *patient, gp_finding_t *finding)
{
    const gp_topo_t *topo = patient->topo;
    gp_names_t down = {0};
    gp_names_t locked = {0};
    int up = 0;
    for (int nic = 0; nic < topo->nic_count && patient->live; nic++) {
        gp_ports_t ports = gp_ports_read(topo->nics[nic].device);
        up += ports.up == GP_YES;
        if (ports.up == GP_NO || ports.locked)
            gp_names_add(ports.up == GP_NO ? &down : &locked, "%s", topo->nics[nic].device);
    }
    finding->blocks = down.count + locked.count == topo->nic_count;
    gp_verdict_t verdict = finding->blocks ? GP_VERDICT_PROBLEM : GP_VERDICT_WARNING;
    if (locked.count)
        gp_report(finding, verdict, "load ib_uverbs; give a container /dev/infiniband",
                  "this process may not open %s", locked.text);
    if (!topo->nic_count)
        gp_report(finding, GP_VERDICT_WARNING, gp_reason_info(GP_REASON_NO_NIC)->fix, "%s",
                  patient->live ? "there is no RDMA NIC" : "the file lists no RDMA NIC");
    else if (down.count)
        gp_report(finding, verdict,
                  "if they should be in use, check their cables and the subnet manager",
                  "no port is active on %s", down.text);
    else if (patient->live && !up)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL,
                  "%d on the bus, but their ports cannot be read", topo->nic_count);
    gp_report_well(finding, "%d%s", topo->nic_count,
                   patient->live ? ", with active ports" : " in the file");
}

void gp_check_nic_distance(const gp_patient_t *patient, gp_finding_t *finding)
{
    const gp_topo_t *topo = patient->topo;
    gp_names_t far = {0};
    gp_plan_request_t farthest = {0}; /* a reach that serves this GPU serves them all */
    gp_link_class_t class_ = GP_LINK_UNKNOWN;
    int placed = 0;
    for (int gpu = 0; gpu < topo->gpu_count; gpu++) {
        gp_link_t link = gp_topo_link(topo, gpu, gp_device_of_nic(topo, topo->gpus[gpu].nic));
        gp_plan_request_t request = gp_doctor_request(patient, gpu, gpu, false);
        placed += link.class_ != GP_LINK_UNKNOWN;
        if (link.class_ <= gp_plan_gdr_reach(&topo->gpus[gpu], request.gdr_reach))
            continue;
        gp_names_add(&far, "GPU%d (%s)", gpu, gp_link_name(link).text);
        if (link.class_ > class_) {
            farthest = request;
            class_ = link.class_;
        }
    }
    finding->blocks = !placed;
    if (far.count)
        gp_report(finding, GP_VERDICT_WARNING, gp_plan_advise(topo, &farthest, GP_PATH_GDR).text,
                  "staged between nodes, since no NIC is near: %s", far.text);
    else if (!placed)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL,
                  "there is no GPU and NIC whose distance is known");
    gp_report_well(finding, "each GPU has a NIC within reach");
}

/* False if sysfs does not say. A GPU lowers its speed when idle, so there only the width counts. */
static bool check_link_in_sysfs(const gp_pci_t *pci, const char *name, gp_names_t *slow)
{
    static const char *const files[] = {"current_link_width", "max_link_width",
                                        "current_link_speed", "max_link_speed"};
    double values[4];
    for (size_t i = 0; i < GP_COUNT(files); i++)
        values[i] = strtod(gp_sysfile_read(device_path(pci->bus_id, files[i])).text, NULL);
    if (values[0] > 0 && values[0] < values[1] && values[1] <= 32)
        gp_names_add(slow, "%s has %g of %g lanes", name, values[0], values[1]);
    else if (pci->kind == GP_PCI_NIC && values[2] > 0 && values[2] < values[3])
        gp_names_add(slow, "%s runs at %g of %g GT/s", name, values[2], values[3]);
    return values[0] > 0;
}

static int check_live_links(const gp_patient_t *patient, gp_names_t *slow)
{
    const gp_topo_t *topo = patient->topo;
    int read = 0;
    for (int gpu = 0; gpu < topo->gpu_count; gpu++) {
        const gp_health_t *health = &patient->health[gpu];
        read += health->width > 0;
        if (gp_gpu_has_c2c(&topo->gpus[gpu]))
            continue; /* its data does not take the PCIe link, which is narrow by design */
        if (health->width && health->width < health->full_width)
            gp_names_add(slow, "GPU%d has %u of %u lanes", gpu, health->width, health->full_width);
        else if (health->generation && health->generation < health->full_generation)
            gp_names_add(slow, "GPU%d is a PCIe %u card in a PCIe %u slot", gpu,
                         health->full_generation, health->generation);
    }
    for (int i = 0; i < topo->pci_count; i++) {
        const gp_pci_t *pci = &topo->pci[i];
        int device = gp_device_at(topo, i);
        /* A port may be wider than its card; an NVSwitch's link carries no data. */
        if (pci->kind == GP_PCI_HOST_BRIDGE || pci->kind == GP_PCI_NVSWITCH ||
            gp_topo_is_port(topo, i) || (device == GP_NONE && !gp_topo_leads_to_device(topo, i)) ||
            (pci->kind == GP_PCI_GPU && device != GP_NONE &&
             (patient->health[device].width < patient->health[device].full_width ||
              gp_gpu_has_c2c(&topo->gpus[device]))))
            continue;
        read += check_link_in_sysfs(
            pci,
            (device == GP_NONE ? gp_bus_id_name(pci->bus_id) : gp_device_name(topo, device)).text,
            slow);
    }
    return read;
}

/* A file has each link's rate, but not what it should be; cards of one model should agree. */
static int check_recorded_links(const gp_topo_t *topo, gp_names_t *slow, gp_names_t *idle)
{
    int compared = 0;
    for (int a = 0; a < topo->gpu_count; a++) {
        const gp_gpu_t *gpu = &topo->gpus[a];
        double own = gpu->at.pci == GP_NONE ? 0 : topo->pci[gpu->at.pci].gb_per_s;
        if (own > 0 && gp_topo_link_may_idle(topo, gpu->at.pci)) {
            gp_names_add(idle, "GPU%d", a);
            continue;
        }
        double best = 0;
        for (const gp_gpu_t *other = topo->gpus; other < topo->gpus + topo->gpu_count; other++)
            if (other != gpu && other->device_id == gpu->device_id && other->at.pci != GP_NONE &&
                topo->pci[other->at.pci].gb_per_s > best)
                best = topo->pci[other->at.pci].gb_per_s;
        compared += own > 0 && best > 0;
        if (own > 0 && own < best)
            gp_names_add(slow, "GPU%d had %.1f GB/s where its like had %.1f, unless it was idle", a,
                         own, best);
    }
    return compared;
}

void gp_check_pcie_links(const gp_patient_t *patient, gp_finding_t *finding)
{
    gp_names_t slow = {0};
    gp_names_t idle = {0};
    int read = patient->live ? check_live_links(patient, &slow)
                             : check_recorded_links(patient->topo, &slow, &idle);
    if (slow.count)
        gp_report(
            finding, GP_VERDICT_WARNING,
            "reseat the card, move it to a full slot, or look at the firmware's PCIe settings",
            "%s", slow.text);
    else if (idle.count)
        gp_report(finding, GP_VERDICT_UNKNOWN, "run `gpupath doctor` on that machine",
                  "the file has the speed of an idle link for %s", idle.text);
    else if (!read)
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL, "no link's full width and speed can be read");
    gp_report_well(finding, "%s",
                   patient->live ? "each is at its full width and speed"
                                 : "GPUs of one model have equal links");
}

/* Whether a port sends peer requests or completions up to the CPU. Only root may read that far. */
static gp_answer_t redirects(gp_bus_id_t port)
{
    enum {
        FIRST_EXTENDED = 0x100,
        ACS = 0x000d,
        CONTROL = 6,
        REDIRECTS = 1 << 2 | 1 << 3,
        MOST = 512
    };
    gp_sysfile_t file = gp_sysfile_read(device_path(port, "config"));
    const unsigned char *config = (const unsigned char *)file.text;
    if (file.bytes < FIRST_EXTENDED)
        return GP_UNKNOWN;
    size_t at = FIRST_EXTENDED;
    for (int step = 0; step < MOST && at >= FIRST_EXTENDED && at + CONTROL < file.bytes; step++) {
        if ((config[at] | config[at + 1] << 8) == ACS)
            return config[at + CONTROL] & REDIRECTS ? GP_YES : GP_NO;
        at = (size_t)(config[at + 2] >> 4 | config[at + 3] << 4) & ~(size_t)3;
    }
    return GP_NO;
}

/* The highest switch through which a device has PCIe traffic with another; GP_NONE if there is
 * none. */
static int highest_shared_switch(const gp_topo_t *topo, int device)
{
    int highest = GP_NONE;
    for (int other = 0;
         other < (device < topo->gpu_count ? gp_device_count(topo) : topo->gpu_count); other++) {
        gp_link_class_t class_ = gp_topo_link(topo, device, other).class_;
        class_ = class_ == GP_LINK_UNKNOWN ? gp_topo_pcie_class(topo, device, other) : class_;
        int top = gp_topo_common_bridge(topo, gp_device_place(topo, device)->pci,
                                        gp_device_place(topo, other)->pci);
        if ((class_ == GP_LINK_PIX || class_ == GP_LINK_PXB) &&
            (highest == GP_NONE || top < highest))
            highest = top;
    }
    return highest;
}

void gp_check_acs(const gp_patient_t *patient, gp_finding_t *finding)
{
    const gp_topo_t *topo = patient->topo;
    bool *seen = gp_alloc((size_t)topo->pci_count * sizeof *seen);
    gp_names_t redirecting = {0};
    int ports = 0;
    int unread = 0;
    for (int device = 0; device < gp_device_count(topo); device++) {
        int top = highest_shared_switch(topo, device);
        for (int pci = gp_device_place(topo, device)->pci; top != GP_NONE && pci != top;
             pci = topo->pci[pci].parent) {
            if (!gp_topo_is_port(topo, pci) || seen[pci])
                continue;
            gp_answer_t answer = redirects(topo->pci[pci].bus_id);
            seen[pci] = true;
            ports++;
            unread += answer == GP_UNKNOWN;
            if (answer == GP_YES)
                gp_names_add(&redirecting, "%s", gp_bus_id_name(topo->pci[pci].bus_id).text);
        }
    }
    free(seen);
    if (redirecting.count)
        gp_report(finding, GP_VERDICT_WARNING,
                  "turn ACS off in the firmware, or for each port: setpci -s PORT ECAP_ACS+6.w=0. "
                  "A virtual machine needs it on",
                  "ACS sends peer traffic through the CPU, which slows or hangs it, at %s",
                  redirecting.text);
    if (unread)
        gp_report(finding, GP_VERDICT_UNKNOWN,
                  "as root, run this again or: lspci -vvv | grep ACSCtl",
                  "%d of %d switch ports may not be read", unread, ports);
    gp_report_well(finding, "%s",
                   ports ? "no switch port redirects peer traffic"
                         : "no peer traffic passes a PCIe switch");
}

void gp_check_iommu(const gp_patient_t *patient, gp_finding_t *finding)
{
    const gp_topo_t *topo = patient->topo;
    gp_names_t translated = {0};
    int unread = 0;
    /* Grace and POWER are built to translate. */
    bool by_design = topo->cpu_maker == GP_CPU_ARM || topo->cpu_maker == GP_CPU_POWER;
    for (int device = 0; device < gp_device_count(topo); device++) {
        gp_bus_id_t bus_id = gp_device_place(topo, device)->bus_id;
        gp_sysfile_t type = gp_sysfile_read(device_path(bus_id, "iommu_group/type"));
        if (strncmp(type.text, "DMA", 3) == 0 && !by_design)
            gp_names_add(&translated, "%s", gp_device_name(topo, device).text);
        unread += type.error && (gp_sysfile_exists(device_path(bus_id, "iommu_group")) ||
                                 !gp_sysfile_exists(device_path(bus_id, "")));
    }
    if (translated.count)
        gp_report(finding, GP_VERDICT_WARNING, "boot with iommu=pt, or turn the IOMMU off",
                  "it translates addresses for %s, which can break peer traffic over PCIe",
                  translated.text);
    else if (unread || !gp_device_count(topo))
        gp_report(finding, GP_VERDICT_UNKNOWN, NULL, "the devices' IOMMU groups cannot be read");
    gp_report_well(finding, "%s",
                   by_design ? "this processor is built for it"
                             : "off, or passing addresses through");
}
