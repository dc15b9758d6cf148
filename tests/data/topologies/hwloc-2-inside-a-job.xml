<topology version="2.0">
  <object type="Machine" cpuset="0x3">
    <object type="NUMANode" os_index="0" cpuset="0x3"/>
    <object type="Package" os_index="1" cpuset="0x0" complete_cpuset="0xc" nodeset="0x2">
      <object type="NUMANode" os_index="1" cpuset="0x0"/>
      <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[80-81]">
        <object type="PCIDev" pci_busid="0000:81:00.0" pci_type="0302 [10de:20b0]"/>
      </object>
      <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[c0-c1]">
        <object type="PCIDev" pci_busid="0000:c1:00.0" pci_type="0302 [10de:20b0]"/>
      </object>
    </object>
  </object>
</topology>
