<topology version="2.0">
  <object type="Machine" cpuset="0x0000000f,,0x0000000f">
    <object type="Package" os_index="0" cpuset="0x0000000f">
      <object type="NUMANode" os_index="0" cpuset="0x0000000f"/>
      <object type="NUMANode" os_index="255" cpuset="0x0000000f" subtype="GPUMemory"/>
      <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[00-02]">
        <object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0302 [10de:1db1] [0000:0000] a1" pci_link_speed="15.753846"/>
        <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0300 [1a03:2000] [0000:0000] a1" pci_link_speed="15.753846">
          <object type="OSDev" name="card0" osdev_type="1"/>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x0000000f,,0x0">
      <object type="NUMANode" os_index="8" cpuset="0x0000000f,,0x0"/>
      <object type="Bridge" bridge_type="0-1" bridge_pci="0030:[00-01]">
        <object type="PCIDev" pci_busid="0030:01:00.0" pci_type="0302 [10de:1db1] [0000:0000] a1" pci_link_speed="15.753846"/>
      </object>
      <object type="Bridge" bridge_type="0-1" bridge_pci="0031:[00-01]">
        <object type="Bridge" bridge_type="1-1" pci_busid="0031:00:00.0" pci_link_speed="15.753846">
          <object type="PCIDev" pci_busid="0031:01:00.0" pci_type="0207 [15b3:1019] [0000:0000] a1" pci_link_speed="15.753846">
            <object type="OSDev" name="mlx5_0" osdev_type="3"/>
          </object>
          <object type="PCIDev" pci_busid="0031:01:00.1" pci_type="0207 [15b3:1019] [0000:0000] a1" pci_link_speed="15.753846">
            <object type="OSDev" name="mlx5_1" osdev_type="3"/>
          </object>
        </object>
      </object>
    </object>
  </object>
</topology>
