<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" gp_index="1" os_index="0" cpuset="0x00000003" nodeset="0x00000003" complete_cpuset="0x00000003" complete_nodeset="0x00000003" allowed_cpuset="0x00000003" allowed_nodeset="0x00000003">
    <info name="gpupathFormat" value="1"/>
    <info name="gpupathOrigin" value="3"/>
    <info name="gpupathCpuMaker" value="0"/>
    <info name="gpupathCpuModel" value="0"/>
    <info name="NVLinkMBps" value="25000"/>
    <object type="Group" gp_index="2" cpuset="0x00000001" nodeset="0x00000001" complete_cpuset="0x00000001" complete_nodeset="0x00000001">
      <object type="NUMANode" gp_index="3" os_index="0" local_memory="0" cpuset="0x00000001" nodeset="0x00000001" complete_cpuset="0x00000001" complete_nodeset="0x00000001">
        <info name="gpupathInvented" value="object"/>
      </object>
      <object type="PU" gp_index="4" os_index="0" cpuset="0x00000001" nodeset="0x00000001" complete_cpuset="0x00000001" complete_nodeset="0x00000001"/>
      <object type="Bridge" gp_index="5" bridge_type="0-1" bridge_pci="fe10:[00-00]">
        <info name="gpupathInvented" value="object"/>
        <info name="gpupathNuma" value="0"/>
        <object type="PCIDev" gp_index="6" pci_busid="fe00:00:00.0" pci_type="0302 [10de:0000] [0000:0000] 00" pci_link_speed="0.000">
          <info name="gpupathInvented" value="place"/>
          <info name="gpupathNuma" value="0"/>
          <info name="gpupathPcieClasses" value="000"/>
          <info name="gpupathCpus" value="0"/>
          <info name="gpupathCapability" value="0"/>
          <info name="gpupathRdma" value="0"/>
          <info name="gpupathNVLinksKnown" value="1"/>
          <info name="gpupathCpuNVLinks" value="0"/>
          <info name="gpupathNVLinkGBps" value="0"/>
          <info name="gpupathC2CGBps" value="0"/>
          <info name="gpupathPeerAccess" value="000"/>
          <info name="gpupathMatrixRow" value="0 18 18 "/>
          <object type="OSDev" gp_index="7" name="nvml0" osdev_type="1">
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="8" bridge_type="0-1" bridge_pci="fe10:[01-01]">
        <info name="gpupathInvented" value="object"/>
        <info name="gpupathNuma" value="0"/>
        <object type="PCIDev" gp_index="9" pci_busid="fe00:01:00.0" pci_type="0302 [10de:0000] [0000:0000] 00" pci_link_speed="0.000">
          <info name="gpupathInvented" value="place"/>
          <info name="gpupathNuma" value="0"/>
          <info name="gpupathPcieClasses" value="000"/>
          <info name="gpupathCpus" value="0"/>
          <info name="gpupathCapability" value="0"/>
          <info name="gpupathRdma" value="0"/>
          <info name="gpupathNVLinksKnown" value="1"/>
          <info name="gpupathCpuNVLinks" value="0"/>
          <info name="gpupathNVLinkGBps" value="0"/>
          <info name="gpupathC2CGBps" value="0"/>
          <info name="gpupathPeerAccess" value="000"/>
          <info name="gpupathMatrixRow" value="18 0 18 "/>
          <object type="OSDev" gp_index="10" name="nvml1" osdev_type="1">
          </object>
        </object>
      </object>
    </object>
    <object type="Group" gp_index="11" cpuset="0x00000002" nodeset="0x00000002" complete_cpuset="0x00000002" complete_nodeset="0x00000002">
      <object type="NUMANode" gp_index="12" os_index="1" local_memory="0" cpuset="0x00000002" nodeset="0x00000002" complete_cpuset="0x00000002" complete_nodeset="0x00000002">
        <info name="gpupathInvented" value="object"/>
      </object>
      <object type="PU" gp_index="13" os_index="1" cpuset="0x00000002" nodeset="0x00000002" complete_cpuset="0x00000002" complete_nodeset="0x00000002"/>
      <object type="Bridge" gp_index="14" bridge_type="0-1" bridge_pci="fe10:[02-02]">
        <info name="gpupathInvented" value="object"/>
        <info name="gpupathNuma" value="1"/>
        <object type="PCIDev" gp_index="15" pci_busid="fe00:02:00.0" pci_type="0302 [10de:0000] [0000:0000] 00" pci_link_speed="0.000">
          <info name="gpupathInvented" value="place"/>
          <info name="gpupathNuma" value="1"/>
          <info name="gpupathPcieClasses" value="000"/>
          <info name="gpupathCpus" value="1"/>
          <info name="gpupathCapability" value="0"/>
          <info name="gpupathRdma" value="0"/>
          <info name="gpupathNVLinksKnown" value="1"/>
          <info name="gpupathCpuNVLinks" value="0"/>
          <info name="gpupathNVLinkGBps" value="0"/>
          <info name="gpupathC2CGBps" value="0"/>
          <info name="gpupathPeerAccess" value="000"/>
          <info name="gpupathMatrixRow" value="18 18 0 "/>
          <object type="OSDev" gp_index="16" name="nvml2" osdev_type="1">
          </object>
        </object>
      </object>
    </object>
    <object type="PCIDev" gp_index="17" pci_busid="fe10:03:00.0" pci_type="0680 [10de:0000] [0000:0000] 00" pci_link_speed="0.000" subtype="NVSwitch">
      <info name="gpupathInvented" value="object"/>
    </object>
  </object>
  <distances2hetero nbobjs="4" kind="25" name="NVLinkBandwidth">
    <indexes length="36">OSDev:7 OSDev:10 OSDev:16 PCIDev:17 </indexes>
    <u64values length="13">0 0 0 450000 </u64values>
    <u64values length="13">0 0 0 450000 </u64values>
    <u64values length="13">0 0 0 450000 </u64values>
    <u64values length="23">450000 450000 450000 0 </u64values>
  </distances2hetero>
</topology>
