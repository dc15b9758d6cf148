<topology version="3.0">
  <object type="Machine" cpuset="0x3">
    <object type="NUMANode" os_index="0" cpuset="0x3"/>
    <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[10-1f]">
      <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0302 [10de:1db1] [0000:0000] a1" pci_link_speed="15.753846">
        <object type="OSDev" gp_index="10" name="nvml0" osdev_type="12"/>
      </object>
      <object type="PCIDev" pci_busid="0000:12:00.0" pci_type="0302 [10de:1db1] [0000:0000] a1" pci_link_speed="15.753846">
        <object type="OSDev" gp_index="11" name="nvml1" osdev_type="12"/>
      </object>
      <object type="PCIDev" gp_index="20" subtype="NVSwitch" pci_busid="0000:1a:00.0" pci_type="0680 [10de:1ac2] [0000:0000] a1" pci_link_speed="15.753846"/>
      <object type="PCIDev" gp_index="21" subtype="NVSwitch" pci_busid="0000:1b:00.0" pci_type="0000 [0000:0000] [0000:0000] a1" pci_link_speed="15.753846"/>
      <object type="PCIDev" pci_busid="0000:1c:00.0" pci_type="0207 [15b3:101b] [0000:0000] a1" pci_link_speed="15.753846">
        <object type="OSDev" name="ib0" osdev_type="16"/>
        <object type="OSDev" name="mlx5_4" osdev_type="48"/>
      </object>
      <object type="PCIDev" pci_busid="0000:1d:00.0" pci_type="0108 [144d:a808] [0000:0000] a1" pci_link_speed="15.753846">
        <object type="OSDev" name="nvme0n1" osdev_type="3"/>
      </object>
    </object>
  </object>
  <distances2hetero nbobjs="4" name="NVLinkBandwidth">
    <indexes>OSDev:10 OSDev:11 PCIDev:20 </indexes>
    <indexes>PCIDev:21 </indexes>
    <u64values>0 0 75000 0 0 </u64values>
    <u64values>0 0 75000 75000 0 </u64values>
    <u64values>0 0 0 75000 0 0 </u64values>
  </distances2hetero>
</topology>
