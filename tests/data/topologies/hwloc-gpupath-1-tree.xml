<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" gp_index="1" os_index="0" cpuset="0x000000ff" nodeset="0x00000001" complete_cpuset="0x000000ff" complete_nodeset="0x00000001" allowed_cpuset="0x000000ff" allowed_nodeset="0x00000001">
    <info name="gpupathFormat" value="1"/>
    <info name="gpupathOrigin" value="2"/>
    <info name="gpupathCpuMaker" value="1"/>
    <info name="gpupathCpuModel" value="85"/>
    <info name="NVLinkMBps" value="25000"/>
    <object type="Group" gp_index="2" cpuset="0x000000ff" nodeset="0x00000001" complete_cpuset="0x000000ff" complete_nodeset="0x00000001">
      <object type="NUMANode" gp_index="3" os_index="0" local_memory="0" cpuset="0x000000ff" nodeset="0x00000001" complete_cpuset="0x000000ff" complete_nodeset="0x00000001">
        <info name="gpupathCpus" value="0-7"/>
      </object>
      <object type="PU" gp_index="4" os_index="0" cpuset="0x00000001" nodeset="0x00000001" complete_cpuset="0x00000001" complete_nodeset="0x00000001"/>
      <object type="PU" gp_index="5" os_index="1" cpuset="0x00000002" nodeset="0x00000001" complete_cpuset="0x00000002" complete_nodeset="0x00000001"/>
      <object type="PU" gp_index="6" os_index="2" cpuset="0x00000004" nodeset="0x00000001" complete_cpuset="0x00000004" complete_nodeset="0x00000001"/>
      <object type="PU" gp_index="7" os_index="3" cpuset="0x00000008" nodeset="0x00000001" complete_cpuset="0x00000008" complete_nodeset="0x00000001"/>
      <object type="PU" gp_index="8" os_index="4" cpuset="0x00000010" nodeset="0x00000001" complete_cpuset="0x00000010" complete_nodeset="0x00000001"/>
      <object type="PU" gp_index="9" os_index="5" cpuset="0x00000020" nodeset="0x00000001" complete_cpuset="0x00000020" complete_nodeset="0x00000001"/>
      <object type="PU" gp_index="10" os_index="6" cpuset="0x00000040" nodeset="0x00000001" complete_cpuset="0x00000040" complete_nodeset="0x00000001"/>
      <object type="PU" gp_index="11" os_index="7" cpuset="0x00000080" nodeset="0x00000001" complete_cpuset="0x00000080" complete_nodeset="0x00000001"/>
      <object type="Bridge" gp_index="12" bridge_type="0-1" bridge_pci="fe10:[00-00]">
        <info name="gpupathInvented" value="address"/>
        <info name="gpupathNuma" value="0"/>
        <object type="Bridge" gp_index="13" bridge_type="1-1" bridge_pci="fe10:[01-01]" pci_busid="fe10:01:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" pci_link_speed="0.000">
          <info name="gpupathInvented" value="object"/>
          <object type="Bridge" gp_index="14" bridge_type="1-1" bridge_pci="0000:[04-04]" pci_busid="0000:04:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" pci_link_speed="31.508">
            <info name="gpupathNuma" value="0"/>
            <info name="gpupathWholeSwitch" value="1"/>
            <object type="Bridge" gp_index="15" bridge_type="1-1" bridge_pci="fe10:[02-02]" pci_busid="fe10:02:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" pci_link_speed="0.000">
              <info name="gpupathInvented" value="object"/>
              <object type="Bridge" gp_index="16" bridge_type="1-1" bridge_pci="0000:[06-06]" pci_busid="0000:06:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" pci_link_speed="31.508">
                <info name="gpupathNuma" value="0"/>
                <info name="gpupathWholeSwitch" value="1"/>
                <object type="Bridge" gp_index="17" bridge_type="1-1" bridge_pci="fe10:[03-03]" pci_busid="fe10:03:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" pci_link_speed="0.000">
                  <info name="gpupathInvented" value="object"/>
                  <object type="PCIDev" gp_index="18" pci_busid="0000:08:00.0" pci_type="0207 [0000:0000] [0000:0000] 00" pci_link_speed="31.508">
                    <info name="gpupathNuma" value="0"/>
                    <info name="gpupathNetworkGBps" value="25"/>
                    <object type="OSDev" gp_index="19" osdev_type="3" name="mlx5_2">
                    </object>
                  </object>
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="20" bridge_type="1-1" bridge_pci="fe10:[04-04]" pci_busid="fe10:04:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" pci_link_speed="0.000">
              <info name="gpupathInvented" value="object"/>
              <object type="Bridge" gp_index="21" bridge_type="1-1" bridge_pci="0000:[09-09]" pci_busid="0000:09:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" pci_link_speed="31.508">
                <info name="gpupathNuma" value="0"/>
                <info name="gpupathWholeSwitch" value="1"/>
                <object type="Bridge" gp_index="22" bridge_type="1-1" bridge_pci="fe10:[05-05]" pci_busid="fe10:05:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" pci_link_speed="0.000">
                  <info name="gpupathInvented" value="object"/>
                  <object type="PCIDev" gp_index="23" pci_busid="0000:0b:00.0" pci_type="0302 [10de:0000] [0000:0000] 00" pci_link_speed="31.508">
                    <info name="gpupathNuma" value="0"/>
                    <info name="gpupathCpus" value="0-7"/>
                    <info name="gpupathCapability" value="90"/>
                    <info name="gpupathRdma" value="2"/>
                    <info name="gpupathNVLinksKnown" value="1"/>
                    <info name="gpupathCpuNVLinks" value="0"/>
                    <info name="gpupathNVLinkGBps" value="25"/>
                    <info name="gpupathC2CGBps" value="0"/>
                    <info name="gpupathPeerAccess" value="00"/>
                    <object type="OSDev" gp_index="24" name="nvml0" osdev_type="1">
                    </object>
                  </object>
                </object>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="25" bridge_type="0-1" bridge_pci="fe10:[06-06]">
        <info name="gpupathInvented" value="address"/>
        <info name="gpupathNuma" value="0"/>
        <object type="PCIDev" gp_index="26" pci_busid="0000:21:00.0" pci_type="0302 [10de:0000] [0000:0000] 00" pci_link_speed="31.508">
          <info name="gpupathNuma" value="0"/>
          <info name="gpupathCpus" value="0-7"/>
          <info name="gpupathCapability" value="90"/>
          <info name="gpupathRdma" value="2"/>
          <info name="gpupathNVLinksKnown" value="1"/>
          <info name="gpupathCpuNVLinks" value="0"/>
          <info name="gpupathNVLinkGBps" value="25"/>
          <info name="gpupathC2CGBps" value="0"/>
          <info name="gpupathPeerAccess" value="00"/>
          <object type="OSDev" gp_index="27" name="nvml1" osdev_type="1">
          </object>
        </object>
      </object>
    </object>
    <object type="PCIDev" gp_index="28" pci_busid="fe10:07:00.0" pci_type="0680 [10de:0000] [0000:0000] 00" pci_link_speed="0.000" subtype="NVSwitch">
      <info name="gpupathInvented" value="object"/>
    </object>
  </object>
  <distances2hetero nbobjs="3" kind="25" name="NVLinkBandwidth">
    <indexes length="28">OSDev:24 OSDev:27 PCIDev:28 </indexes>
    <u64values length="11">0 0 450000 </u64values>
    <u64values length="11">0 0 450000 </u64values>
    <u64values length="16">450000 450000 0 </u64values>
  </distances2hetero>
</topology>
