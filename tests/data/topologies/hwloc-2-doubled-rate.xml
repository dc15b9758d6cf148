<topology version="2.0">
  <object type="Machine" cpuset="0x1">
    <object type="NUMANode" os_index="0" cpuset="0x1"/>
    <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[00-02]">
      <object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0302 [10de:20b0] [0000:0000] a1" pci_link_speed="15.753846">
        <object type="OSDev" gp_index="10" name="nvml0" osdev_type="1"/>
      </object>
      <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0302 [10de:20b0] [0000:0000] a1" pci_link_speed="15.753846">
        <object type="OSDev" gp_index="11" name="nvml1" osdev_type="1"/>
      </object>
    </object>
  </object>
  <distances2 type="OSDev" indexing="gp" nbobjs="2" name="NVLinkBandwidth">
    <indexes>10 11 </indexes>
    <u64values>0 600000 600000 0 </u64values>
  </distances2>
</topology>
